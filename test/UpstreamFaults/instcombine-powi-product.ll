; InstCombine adds the exponents of two powers, and the sum overflows: 2^(2^30) squared becomes 0.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: multiply_powers u32 [0x40000000] -> u32 [0x7F800000]
define void @multiply_powers(ptr %p) {
  %x = load float, ptr %p
  %first = call reassoc float @llvm.powi(float %x, i32 1073741824)
  %second = call reassoc float @llvm.powi(float %x, i32 1073741825)
  %product = fmul reassoc float %first, %second
  store float %product, ptr %p
  ret void
}
