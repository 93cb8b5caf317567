; SeparateConstOffsetFromGEP moves a constant out of a sum that wraps.

; RUN: %check-memory %s --stock llc --run sm_80:3 gfx942:3

; MEMORY: store_at_wrapping_offset u8 [100] -> u32 [100, 2]
define void @store_at_wrapping_offset(ptr %p) {
  %middle = getelementptr i8, ptr %p, i64 512
  %x = load i8, ptr %p
  %sum = add i8 %x, 29
  %index = sext i8 %sum to i64
  %address = getelementptr inbounds i32, ptr %middle, i64 %index
  store i32 2, ptr %address
  ret void
}

; MEMORY: store_at_truncated_offset u32 [252] -> u32 [252, 2]
define void @store_at_truncated_offset(ptr %p) {
  %x = load i32, ptr %p
  %sum = add nuw i32 %x, 5
  %byte = trunc i32 %sum to i8
  %index = zext i8 %byte to i64
  %address = getelementptr i32, ptr %p, i64 %index
  store i32 2, ptr %address
  ret void
}
