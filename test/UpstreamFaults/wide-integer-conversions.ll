; The exponent of a wide integer wraps where the result should be infinite.

; RUN: %check-memory %s --stock llc --run x86-64:3

; MEMORY: overflow_i256_to_f32 u64 [0, 0, 4, 0] -> u32 [0x7F800000]
define void @overflow_i256_to_f32(ptr %p) {
  %x = load i256, ptr %p
  %result = sitofp i256 %x to float
  store float %result, ptr %p
  ret void
}
