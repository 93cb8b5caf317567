; ConstraintElimination negates INT64_MIN, and concludes that a nonnegative value is negative.

; RUN: opt -passes=constraint-elimination %s -o %t.bc
; RUN: llvm-dis %t.bc -o %t.ll
; RUN: %check-memory %t.ll --assertions %s --stock llc --run x86-64:0

; MEMORY: test_sign_after_offsets u64 [5] -> u64 [0]
define void @test_sign_after_offsets(ptr %p) {
entry:
  %x = load i64, ptr %p
  %lowered = add nsw i64 %x, -9223372036854775800
  %lowest = add nsw i64 %lowered, -8
  %is_nonpositive = icmp sle i64 %lowest, 0
  br i1 %is_nonpositive, label %test, label %exit
test:
  %is_negative = icmp slt i64 %x, 0
  %result = zext i1 %is_negative to i64
  store i64 %result, ptr %p
  br label %exit
exit:
  ret void
}
