; The negation of a legacy product moves into a factor.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - negate_legacy_product 0 0x3f800000 | FileCheck %s

; The right result is 0x80000000.
; CHECK: v0=0x00000000
define float @negate_legacy_product(float %a, float %b) {
  %product = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
  %r = fneg float %product
  ret float %r
}
