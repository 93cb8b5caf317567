; vulkan_float_semantics: the driver may not fold operations that have no fast-math flags.
; RUN: %run-shader %s '0=float32([-0.0,inf,1,1e10])' | FileCheck %s
; CHECK: capabilities: RoundingModeRTE Shader SignedZeroInfNanPreserve;
; CHECK: modes: RoundingModeRTE 32 SignedZeroInfNanPreserve 32;
; CHECK: binding 0: 0.0 nan 0.0 1e+10;

; With the flags, the module requires nothing of the device, and keeps the native division.
; RUN: sed -E 's/= f(add|mul)/& fast/; s/= fsub/= fdiv fast/' %s > %t.fast.ll
; RUN: gpusafe compile %t.fast.ll --target vulkan | FileCheck %s --check-prefix=FAST \
; RUN:   --implicit-check-not=NoContraction --implicit-check-not=Preserve --implicit-check-not=RTE
; FAST: OpFDiv

; RUN: sed 's/"hlsl.shader"/"denormal-fp-math-f32"="ieee,ieee" &/' %s > %t.denormal.ll
; RUN: gpusafe compile %t.denormal.ll --target vulkan --emit bin -o %t.spv
; RUN: spirv-val --target-env vulkan1.3 %t.spv
; RUN: spirv-dis %t.spv | FileCheck %s --check-prefix=DENORMAL
; DENORMAL: OpExecutionMode %main DenormPreserve 32

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%buffer = type target("spirv.VulkanBuffer", [0 x float], 12, 1)
@name = private constant [2 x i8] c"a\00"
define void @main() #0 {
  %handle = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %p0 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %handle, i32 0)
  %p1 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %handle, i32 1)
  %p2 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %handle, i32 2)
  %p3 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %handle, i32 3)
  %negative_zero = load float, ptr addrspace(11) %p0
  %infinity = load float, ptr addrspace(11) %p1
  %one = load float, ptr addrspace(11) %p2
  %large = load float, ptr addrspace(11) %p3
  %sum = fadd float %negative_zero, 0.0
  store float %sum, ptr addrspace(11) %p0
  %product = fmul float %infinity, 0.0
  store float %product, ptr addrspace(11) %p1
  %rounded = fadd float %one, %large
  %difference = fsub float %rounded, %large
  store float %difference, ptr addrspace(11) %p2
  ret void
}
attributes #0 = { "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" }
