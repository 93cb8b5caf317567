; The negation of a median with a NaN operand moves into the operands.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - negate_median 0x7fc00000 0x3f800000 0x40000000 | FileCheck %s

; The right result is 0xbf800000.
; CHECK: v0=0xc0000000
define float @negate_median(float %a, float %b, float %c) {
  %median = call float @llvm.amdgcn.fmed3(float %a, float %b, float %c)
  %r = fneg float %median
  ret float %r
}
