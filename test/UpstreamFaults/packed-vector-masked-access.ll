; A masked access gives each 4-bit element a byte of its own.

; RUN: %check-memory %s --stock llc --run sm_80:3 x86-64:3

; MEMORY: copy_masked_nibbles u32 [-1, 0, 0, 0, 0x76543210, 0, 0, 0, 0b10011100] -> u32 [0x7FF432FF, 0]
define void @copy_masked_nibbles(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %r = getelementptr i8, ptr %p, i64 32
  %bits = load i8, ptr %r
  %mask = bitcast i8 %bits to <8 x i1>
  %nibbles = call <8 x i4> @llvm.masked.load(ptr align 4 %q, <8 x i1> %mask, <8 x i4> poison)
  call void @llvm.masked.store(<8 x i4> %nibbles, ptr align 4 %p, <8 x i1> %mask)
  ret void
}
