; The data layout puts the i64 at offset 8.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpMemberDecorate {{.*}} 1 Offset 4

target triple = "spirv1.6-unknown-vulkan1.3-compute"

%buffer = type target("spirv.VulkanBuffer", [0 x { i32, i64 }], 12, 1)
@name = private constant [2 x i8] c"a\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %pairs = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %pairs.element = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %pairs, i32 0)
  store i32 1, ptr addrspace(11) %pairs.element
  ret void
}
