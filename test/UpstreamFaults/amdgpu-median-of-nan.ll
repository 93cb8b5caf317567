; The median of a NaN, 1.0 and -infinity is the minimum of the two numbers. The optimiser drops the
; infinity.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=instcombine %s | llc -mcpu=gfx942 \
; RUN:   | %evaluate-gcn - get_median 0x7fc00000 0x3f800000 | FileCheck %s

; The right result is 0xff800000.
; CHECK: v0=0x3f800000
define float @get_median(float %a, float %b) {
  %median = call float @llvm.amdgcn.fmed3(float %a, float %b, float 0xFFF0000000000000)
  ret float %median
}
