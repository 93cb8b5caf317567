; The second store uses an integer that only the other branch computes.

; RUN: not --crash opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-lower-buffer-fat-pointers \
; RUN:   -disable-output %s 2>&1 | FileCheck %s
; CHECK: does not dominate all uses

define void @store_either(ptr addrspace(7) %buffer, ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %is_first) {
entry:
  br i1 %is_first, label %store_first, label %store_second
store_first:
  store volatile ptr addrspace(7) %buffer, ptr addrspace(1) %p
  ret void
store_second:
  store ptr addrspace(7) %buffer, ptr addrspace(1) %q
  ret void
}
