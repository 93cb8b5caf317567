; On gfx11 the blocks after a trap are compiled too.

; RUN: gpusafe compile %s --target gfx1100 -O0 | %evaluate-gcn - add_unless_invalid 0 0xffffffff 0 --result-count 2 | FileCheck %s
; RUN: gpusafe compile %s --target gfx1100 | %evaluate-gcn - add_unless_invalid 0 0xffffffff 0 --result-count 2 | FileCheck %s

; CHECK: v0=0x00000006 v1=0x00000001
define i64 @add_unless_invalid(i32 %error, i64 %base) {
  %first_error = call i32 @llvm.amdgcn.readfirstlane(i32 %error)
  %is_invalid = icmp ne i32 %first_error, 0
  br i1 %is_invalid, label %invalid, label %valid
invalid:
  call void @llvm.trap()
  unreachable
valid:
  %sum = add i64 %base, 7
  ret i64 %sum
}
