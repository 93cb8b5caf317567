; A load of three booleans assumes that the other five bits of the byte are zero.

; RUN: %check-memory %s --stock llc --run x86-64:3

; MEMORY: read_third_bit u8 [0b11110011] -> u32 [0]
; MEMORY: read_third_bit u8 [0b11110100] -> u32 [1]
define void @read_third_bit(ptr %p) {
  %mask = load <3 x i1>, ptr %p
  %words = zext <3 x i1> %mask to <3 x i32>
  %third = extractelement <3 x i32> %words, i64 2
  store i32 %third, ptr %p
  ret void
}

; MEMORY: read_third_nibble u16 [0x4321] -> u32 [3]
define void @read_third_nibble(ptr %p) {
  %nibbles = load <3 x i4>, ptr %p
  %third = extractelement <3 x i4> %nibbles, i64 2
  %result = zext i4 %third to i32
  store i32 %result, ptr %p
  ret void
}
