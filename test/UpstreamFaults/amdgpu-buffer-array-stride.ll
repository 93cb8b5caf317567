; The second element lies at byte 16, and is read from byte 12.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s
; CHECK: buffer_load_dwordx3 {{.*}} offset:12

define [2 x <3 x i32>] @load_points(ptr addrspace(7) inreg %buffer) {
  %points = load [2 x <3 x i32>], ptr addrspace(7) %buffer
  ret [2 x <3 x i32>] %points
}
