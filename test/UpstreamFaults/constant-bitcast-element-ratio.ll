; The bitcast of a constant puts only two elements of 12 bits into each word.
; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: regroup_bits u32 [0, 0, 0] -> u32 [0x33222111, 0x65554443, 0x88877766]
define void @regroup_bits(ptr %p) {
  %elements = load <8 x i12>, ptr %p
  %flipped = xor <8 x i12> %elements, <i12 u0x111, i12 u0x222, i12 u0x333, i12 u0x444,
                                       i12 u0x555, i12 u0x666, i12 u0x777, i12 u0x888>
  %words = bitcast <8 x i12> %flipped to <3 x i32>
  store <3 x i32> %words, ptr %p
  ret void
}
