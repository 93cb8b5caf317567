; InstCombine adds the exponents of two calls of ldexp, and the sum overflows.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: scale_twice u32 [0x3F800000, 0x7FFFFFFF] -> u32 [0x7F800000]
define void @scale_twice(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 4
  %x = load float, ptr %p
  %word = load i32, ptr %q
  %exponent = and i32 %word, 2147483647
  %once = call float @llvm.ldexp(float %x, i32 %exponent)
  %twice = call float @llvm.ldexp(float %once, i32 %exponent)
  store float %twice, ptr %p
  ret void
}
