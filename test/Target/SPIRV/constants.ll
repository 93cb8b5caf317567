; Each float constant has the same bits in `--emit asm` as in `--emit bin`.
; RUN: %run-shader %s '0=zeros(4,float16)' '1=zeros(4,uint32)' '2=zeros(4,float64)' | FileCheck %s
; CHECK: capabilities: Float16 Float64 Shader StorageBuffer16BitAccess;
; CHECK: binding 0: 1.5 -inf 6e-08 -0.0;
; CHECK: binding 1: 4290772993 1 2139095040 2147483648;
; CHECK: binding 2: inf nan 5e-324 0.1;

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%halves = type target("spirv.VulkanBuffer", [0 x <4 x half>], 12, 1)
%floats = type target("spirv.VulkanBuffer", [0 x <4 x float>], 12, 1)
%doubles = type target("spirv.VulkanBuffer", [0 x <4 x double>], 12, 1)
; The three bindings have one name.
@name = private constant [2 x i8] c"a\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %halves = call %halves @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %floats = call %floats @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @name)
  %doubles = call %doubles @llvm.spv.resource.handlefrombinding(i32 0, i32 2, i32 1, i32 0, ptr @name)
  %half = call ptr addrspace(11) @llvm.spv.resource.getpointer(%halves %halves, i32 0)
  %float = call ptr addrspace(11) @llvm.spv.resource.getpointer(%floats %floats, i32 0)
  %double = call ptr addrspace(11) @llvm.spv.resource.getpointer(%doubles %doubles, i32 0)
  store <4 x half> <half 1.5, half 0xHFC00, half 0xH0001, half -0.0>, ptr addrspace(11) %half
  store <4 x float> <float 0xFFF8000020000000, float 0x36A0000000000000, float 0x7FF0000000000000, float -0.0>, ptr addrspace(11) %float
  store <4 x double> <double 0x7FF0000000000000, double 0x7FF8000000000000, double 0x1, double 0.1>, ptr addrspace(11) %double
  ret void
}
