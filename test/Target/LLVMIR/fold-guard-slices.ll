; Each target sequence is inserted at the position of its guard, even if all its users fold too.
; RUN: gpusafe compile %s --target sm_90 --emit llvm | opt -passes=verify -S | FileCheck %s

; CHECK: asm "shl.b32
; CHECK-NEXT: br i1
; CHECK-NOT: select
; CHECK: asm "shr.u32
; CHECK-NOT: select
; CHECK: asm "shl.b32
define void @chain(i32 noundef %x, i32 %n, i32 %m, i32 %k, i1 %c, ptr %p) {
  %ok = icmp ult i32 %n, 32
  %shifted = shl i32 %x, %n
  %r = select i1 %ok, i32 %shifted, i32 0
  br i1 %c, label %right, label %left
right:
  %right_ok = icmp ult i32 %m, 32
  %right_shifted = lshr i32 %r, %m
  %right_r = select i1 %right_ok, i32 %right_shifted, i32 0
  store i32 %right_r, ptr %p
  ret void
left:
  %left_ok = icmp ult i32 %k, 32
  %left_shifted = shl i32 %r, %k
  %left_r = select i1 %left_ok, i32 %left_shifted, i32 0
  store volatile i32 %left_r, ptr %p
  ret void
}
