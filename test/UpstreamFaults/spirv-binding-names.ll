; Two bindings with one name become one variable.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: Binding 0
; CHECK-NOT: Binding 1

target triple = "spirv1.6-unknown-vulkan1.3-compute"

%buffer = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
@name = private constant [2 x i8] c"a\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %first = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %first.element = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %first, i32 0)
  store i32 1, ptr addrspace(11) %first.element
  %second = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @name)
  %second.element = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %second, i32 0)
  store i32 1, ptr addrspace(11) %second.element
  ret void
}
