; A bf16 fma is rounded to f32, which gives a tie, and again to bf16.

; RUN: %check-memory %s --stock llc --run sm_75:3 gfx942:3 x86-64:3

; MEMORY: fuse_bf16 u16 [0x3FC0, 0x3F81, 0xAB80] -> u16 [0x3FC1]
define void @fuse_bf16(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2
  %r = getelementptr i8, ptr %p, i64 4
  %a = load bfloat, ptr %p
  %b = load bfloat, ptr %q
  %c = load bfloat, ptr %r
  %result = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  store bfloat %result, ptr %p
  ret void
}
