; LoopIdiomRecognize misaligns the table index of a CRC of 7 bits.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: update_crc7 u16 [0x35, 0xA7] -> u8 [0x16]
define void @update_crc7(ptr %p) {
entry:
  %q = getelementptr i8, ptr %p, i64 2
  %initial = load i7, ptr %p
  %byte = load i8, ptr %q
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next_count, %loop ]
  %crc = phi i7 [ %initial, %entry ], [ %next_crc, %loop ]
  %data = phi i8 [ %byte, %entry ], [ %next_data, %loop ]
  %narrow_data = trunc i8 %data to i7
  %mixed = xor i7 %crc, %narrow_data
  %is_clear = icmp sgt i7 %mixed, -1
  %shifted = shl i7 %crc, 1
  %reduced = xor i7 %shifted, 9
  %next_crc = select i1 %is_clear, i7 %shifted, i7 %reduced
  %next_data = shl i8 %data, 1
  %next_count = add i32 %count, 1
  %is_done = icmp eq i32 %next_count, 8
  br i1 %is_done, label %exit, label %loop
exit:
  store i7 %next_crc, ptr %p
  ret void
}
