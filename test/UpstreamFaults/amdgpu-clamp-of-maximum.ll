; The clamp of max(x, -x) becomes the clamp of x.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - saturate_magnitude 0xbf000000 0 | FileCheck %s

; The right result is 0x3f000000.
; CHECK: v0=0x00000000
define float @saturate_magnitude(float %a, float %b) {
  %x = fadd float %a, %b
  %negated = fneg float %x
  %magnitude = call float @llvm.maxnum(float %x, float %negated)
  %low = call float @llvm.maxnum(float %magnitude, float 0.0)
  %r = call float @llvm.minnum(float %low, float 1.0)
  ret float %r
}
