; workitem.id.x & mask is taken for uniform although the mask is divergent, so the readlane is deleted.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-uniform-intrinsic-combine -S %s \
; RUN:   | FileCheck %s

; CHECK: store i32 %masked, ptr addrspace(1) %element
define amdgpu_kernel void @broadcast(ptr addrspace(1) %buffer) !reqd_work_group_size !{i32 256, i32 1, i32 1} {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %element = getelementptr i32, ptr addrspace(1) %buffer, i32 %thread
  %input = load i32, ptr addrspace(1) %element
  %mask = shl i32 %input, 6
  %masked = and i32 %thread, %mask
  %result = call i32 @llvm.amdgcn.readlane(i32 %masked, i32 3)
  store i32 %result, ptr addrspace(1) %element
  ret void
}
