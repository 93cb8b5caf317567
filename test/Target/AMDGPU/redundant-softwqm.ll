; The opaque copy of a lowered legacy product is removed unless a negation may reach it.
; RUN: gpusafe compile %s --target gfx942 --llvm-passes=gpusafe-amdgpu-remove-redundant-softwqm \
; RUN:   | FileCheck %s

; CHECK-LABEL: @sum(
; CHECK-NOT: softwqm
; CHECK: fadd float %product, %addend
define float @sum(<1 x float> %vector, float %addend) {
  %factor = call float @llvm.vector.reduce.fadd.v1f32(float -0.0, <1 x float> %vector)
  %product = call float @llvm.amdgcn.fmul.legacy(float %factor, float %factor)
  %copy = call float @llvm.amdgcn.softwqm.f32(float %product)
  %sum = fadd float %copy, %addend
  ret float %sum
}

; CHECK-LABEL: @sum_without_signed_zeros(
; CHECK: softwqm
define float @sum_without_signed_zeros(<1 x float> %vector, float %addend) {
  %factor = call float @llvm.vector.reduce.fadd.v1f32(float -0.0, <1 x float> %vector)
  %product = call float @llvm.amdgcn.fmul.legacy(float %factor, float %factor)
  %copy = call float @llvm.amdgcn.softwqm.f32(float %product)
  %sum = fadd nsz float %copy, %addend
  ret float %sum
}

; CHECK-LABEL: @negated_lane(
; CHECK: call float @llvm.amdgcn.softwqm
define <1 x float> @negated_lane(<1 x float> %vector) {
  %factor = call float @llvm.vector.reduce.fadd.v1f32(float -0.0, <1 x float> %vector)
  %product = call float @llvm.amdgcn.fmul.legacy(float %factor, float %factor)
  %copy = call float @llvm.amdgcn.softwqm.f32(float %product)
  %lane = insertelement <1 x float> poison, float %copy, i32 0
  %negated = fneg <1 x float> %lane
  ret <1 x float> %negated
}
