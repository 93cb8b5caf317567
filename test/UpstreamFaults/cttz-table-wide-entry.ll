; A table lookup becomes a count of trailing zeros in i16, which truncates the entry for zero.

; RUN: %check-memory %s --stock opt --run x86-64:3

@zero_counts = private constant [32 x i32] [
  i32 -1, i32 0, i32 1, i32 0, i32 2, i32 0, i32 5, i32 0, i32 0, i32 3, i32 0, i32 9, i32 0, i32 6, i32 0, i32 11,
  i32 15, i32 0, i32 0, i32 4, i32 0, i32 8, i32 0, i32 10, i32 14, i32 0, i32 7, i32 0, i32 13, i32 0, i32 12, i32 0]

; MEMORY: count_trailing_zeros u32 [0] -> u32 [-1]
; MEMORY: count_trailing_zeros u32 [96] -> u32 [5]
define void @count_trailing_zeros(ptr %p) {
  %x = load i16, ptr %p
  %negated = sub i16 0, %x
  %lowest_bit = and i16 %negated, %x
  %hash = mul i16 %lowest_bit, 2479
  %narrow_index = lshr i16 %hash, 11
  %index = zext i16 %narrow_index to i64
  %address = getelementptr inbounds i32, ptr @zero_counts, i64 %index
  %count = load i32, ptr %address
  store i32 %count, ptr %p
  ret void
}
