; v_fract gives a NaN for an infinity, where the source gives a number.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - get_fraction 0x7f800000 | FileCheck %s

; The right result is 0x3f7fffff.
; CHECK: v0=0xffc00000
define float @get_fraction(float %a) {
  %floor = call float @llvm.floor(float %a)
  %difference = fsub float %a, %floor
  %fraction = call float @llvm.minnum(float %difference, float 0x3FEFFFFFE0000000)
  %is_nan = fcmp uno float %a, 0.0
  %r = select i1 %is_nan, float %a, float %fraction
  ret float %r
}
