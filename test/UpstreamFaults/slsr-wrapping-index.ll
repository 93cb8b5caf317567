; StraightLineStrengthReduce misses that the second index has wrapped.

; RUN: %check-memory %s --stock llc --run sm_80:3

; MEMORY: store_at_wrapping_stride u8 [100, 29] -> u32 [0x1D64, 2]
define void @store_at_wrapping_stride(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %middle = getelementptr i8, ptr %p, i64 512
  %first = load i8, ptr %p
  %stride = load i8, ptr %q
  %second = add i8 %first, %stride
  %first_index = sext i8 %first to i64
  %second_index = sext i8 %second to i64
  %first_address = getelementptr i32, ptr %middle, i64 %first_index
  %second_address = getelementptr i32, ptr %middle, i64 %second_index
  store i32 1, ptr %first_address
  store i32 2, ptr %second_address
  ret void
}
