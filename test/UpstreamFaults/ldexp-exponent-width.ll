; InstCombine reads an exponent of ldexp as a C `int`, whatever its type.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: halve_by_i8_exponent u64 [0x4000000000000000] -> u64 [0x3FF0000000000000]
define void @halve_by_i8_exponent(ptr %p) {
  %x = load double, ptr %p
  %result = call double @llvm.ldexp(double %x, i8 -1)
  store double %result, ptr %p
  ret void
}

; MEMORY: overflow_by_i64_exponent u32 [0x3F800000] -> u32 [0x7F800000]
define void @overflow_by_i64_exponent(ptr %p) {
  %x = load float, ptr %p
  %result = call float @llvm.ldexp(float %x, i64 4294967297)
  store float %result, ptr %p
  ret void
}
