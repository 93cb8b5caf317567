; The store of a vector of i48 loses the high bits of an element on AMD. That of
; four booleans writes a byte of their source on NVIDIA.
; RUN: %check-memory %s --stock llc --run gfx1030:3 sm_80:3

; MEMORY: store_constant u16 [] -> u16 [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x8000]
define void @store_constant(ptr %p) {
  store <4 x i48> <i48 0, i48 0, i48 0, i48 u0x800000000000>, ptr %p, align 32
  ret void
}

; MEMORY: store_four_bits u8 [1, 0, 1, 1] -> u8 [0b1101]
define void @store_four_bits(ptr %p) {
  %bytes = load <4 x i8>, ptr %p
  %bits = trunc <4 x i8> %bytes to <4 x i1>
  store <4 x i1> %bits, ptr %p
  ret void
}
