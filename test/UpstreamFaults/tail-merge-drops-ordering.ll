; Two stores merge into the relaxed one of workgroup scope. The release store of system scope would
; need `buffer_wbl2` and `sc1`.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | FileCheck %s --implicit-check-not buffer_wbl2 --implicit-check-not sc1
; CHECK: global_store_dword

define amdgpu_kernel void @publish_flag(ptr addrspace(1) %flag, i32 %value, i32 %mode) {
entry:
  %is_local = icmp eq i32 %mode, 0
  br i1 %is_local, label %store_relaxed, label %store_release
store_release:
  store atomic i32 %value, ptr addrspace(1) %flag release, align 4
  ret void
store_relaxed:
  store atomic i32 %value, ptr addrspace(1) %flag syncscope("workgroup") monotonic, align 4
  ret void
}
