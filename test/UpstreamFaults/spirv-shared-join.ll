; Several branches share their joins, and the module is invalid.
; RUN: llc -O0 -filetype=obj %s -o %t.spv
; RUN: not spirv-val --target-env vulkan1.3 %t.spv

target triple = "spirv1.6-unknown-vulkan1.3-compute"

@value = internal addrspace(10) global i32 0

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
block0:
  %thread = call i32 @llvm.spv.thread.id.i32(i32 0)
  %condition0 = icmp ult i32 %thread, 9
  br i1 %condition0, label %block1, label %block3
block1:
  store i32 1, ptr addrspace(10) @value
  %condition1 = icmp ult i32 %thread, 8
  br i1 %condition1, label %block2, label %block5
block2:
  store i32 2, ptr addrspace(10) @value
  %condition2 = icmp ult i32 %thread, 7
  br i1 %condition2, label %block3, label %block4
block3:
  store i32 3, ptr addrspace(10) @value
  %condition3 = icmp ult i32 %thread, 6
  br i1 %condition3, label %block4, label %block5
block4:
  store i32 4, ptr addrspace(10) @value
  br label %block5
block5:
  store i32 5, ptr addrspace(10) @value
  ret void
}
