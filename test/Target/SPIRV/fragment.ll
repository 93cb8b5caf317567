; An integer input of a fragment shader is flat, and a fence there has no workgroup.
; RUN: gpusafe compile %s --target vulkan --emit bin -o %t.spv
; RUN: spirv-val --target-env vulkan1.3 %t.spv
; RUN: spirv-dis %t.spv | FileCheck %s
; CHECK: OpDecorate %material Flat
; CHECK: OpMemoryBarrier %uint_1

target triple = "spirv1.6-unknown-vulkan1.3-pixel"
@material = external hidden addrspace(7) externally_initialized constant <2 x i32>, !spirv.Decorations !0
@color = external hidden addrspace(8) global <4 x float>, !spirv.Decorations !0

define void @main() "hlsl.shader"="pixel" {
  %pointer = getelementptr i8, ptr addrspace(7) @material, i32 4
  %material = load i32, ptr addrspace(7) %pointer
  %value = uitofp i32 %material to float
  %color = insertelement <4 x float> zeroinitializer, float %value, i32 0
  fence syncscope("workgroup") acquire
  store <4 x float> %color, ptr addrspace(8) @color
  ret void
}

!0 = !{!1}
!1 = !{i32 30, i32 0}
