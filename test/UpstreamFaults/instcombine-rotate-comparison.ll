; InstCombine subtracts the amounts of two rotations of 24 bits modulo 2^24.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: compare_rotations u32 [4, 2, 0, 1] -> u32 [1]
; MEMORY: compare_rotations u32 [2, 4, 1, 0] -> u32 [1]
define void @compare_rotations(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 4
  %r = getelementptr i8, ptr %p, i64 8
  %s = getelementptr i8, ptr %p, i64 12
  %x = load i24, ptr %p
  %y = load i24, ptr %q
  %x_amount = load i24, ptr %r
  %y_amount = load i24, ptr %s
  %x_rotated = call i24 @llvm.fshl(i24 %x, i24 %x, i24 %x_amount)
  %y_rotated = call i24 @llvm.fshl(i24 %y, i24 %y, i24 %y_amount)
  %is_equal = icmp eq i24 %x_rotated, %y_rotated
  %result = zext i1 %is_equal to i32
  store i32 %result, ptr %p
  ret void
}
