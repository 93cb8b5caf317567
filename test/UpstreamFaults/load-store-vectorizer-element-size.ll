; LoadStoreVectorizer takes the offsets `48 * i` and `i` for equal.

; RUN: %check-memory %s --stock llc --run sm_80:3

; MEMORY: read_at_two_strides u32 [4, *range(1, 60)] -> u32 [-47]
define void @read_at_two_strides(ptr %p) {
  %x = load i32, ptr %p
  %index = zext i32 %x to i64
  %first_address = getelementptr [12 x i32], ptr %p, i64 %index
  %second_address = getelementptr i8, ptr %p, i64 %index
  %a = load i32, ptr %first_address
  %b = load i32, ptr %second_address
  %result = sub i32 %b, %a
  store i32 %result, ptr %p
  ret void
}
