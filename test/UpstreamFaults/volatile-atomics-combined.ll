; The volatile updates of a wave become one update, which adds the count of active lanes.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s
; CHECK: s_bcnt1

define amdgpu_kernel void @count_lanes(ptr addrspace(1) %counter) {
  %previous = atomicrmw volatile add ptr addrspace(1) %counter, i32 1 syncscope("agent") monotonic
  ret void
}
