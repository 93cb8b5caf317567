; The format Rg32f needs the capability StorageImageExtendedFormats.
; RUN: llc -O0 %s -o - | FileCheck %s --implicit-check-not=ExtendedFormats
; CHECK: OpTypeImage {{.*}} Rg32f

target triple = "spirv1.6-unknown-vulkan1.3-compute"

%buffer = type target("spirv.Image", float, 5, 2, 0, 0, 2, 6)
@name = private constant [2 x i8] c"a\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %points = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %points.element = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %points, i32 0)
  store <2 x float> zeroinitializer, ptr addrspace(11) %points.element
  ret void
}
