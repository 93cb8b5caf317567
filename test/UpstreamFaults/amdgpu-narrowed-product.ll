; A product that is rounded to f16 loses the sign of a zero.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - narrow_product 0xbf800000 0 | FileCheck %s

; The right result is 0x8000.
; CHECK: v0=0x{{....}}0000
define half @narrow_product(float %a, float %b) {
  %product = fmul float %a, %b
  %r = fptrunc float %product to half
  ret half %r
}
