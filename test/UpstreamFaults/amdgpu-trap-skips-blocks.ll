; On gfx11 the pseudo-instructions in the blocks after a trap are left unexpanded.

; RUN: not --crash llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=obj %s -o %t.o 2>&1 | FileCheck %s

; CHECK: Unsupported instruction
define amdgpu_kernel void @store_unless_invalid(i64 %base, i1 %is_invalid, ptr addrspace(1) %output) {
  br i1 %is_invalid, label %invalid, label %valid
invalid:
  call void @llvm.trap()
  unreachable
valid:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = zext i32 %thread to i64
  %sum = add i64 %offset, %base
  store i64 %sum, ptr addrspace(1) %output
  ret void
}
