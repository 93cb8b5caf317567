; +0.0 - x becomes -x.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - scale_difference 0 0x3f800000 | FileCheck %s

; The right result is 0x0.
; CHECK: v0=0x80000000
define float @scale_difference(float %a, float %b) {
  %difference = fsub float 0.0, %a
  %r = fmul float %difference, %b
  ret float %r
}
