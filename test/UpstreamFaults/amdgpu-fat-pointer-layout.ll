; The member after a fat pointer lies at byte 32, and is read from byte 24.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s
; CHECK-COUNT-2: global_load_dword {{.*}} offset:24

%descriptor = type { ptr addrspace(7), i32 }

define i32 @load_descriptor(ptr addrspace(1) %p) {
  %descriptor = load %descriptor, ptr addrspace(1) %p
  %size = extractvalue %descriptor %descriptor, 1
  ret i32 %size
}

define i32 @load_member(ptr addrspace(1) %p, i64 %index) {
  %address = getelementptr %descriptor, ptr addrspace(1) %p, i64 %index, i32 1
  %size = load i32, ptr addrspace(1) %address
  ret i32 %size
}
