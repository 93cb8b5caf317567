; InstCombine computes an operation on bf16 values in f16, where they overflow.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: multiply_bf16_to_f16 u16 [0x4980, 0x3580] -> u16 [0x3C00]
define void @multiply_bf16_to_f16(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2
  %a = load bfloat, ptr %p
  %b = load bfloat, ptr %q
  %x = fpext bfloat %a to float
  %y = fpext bfloat %b to float
  %product = fmul float %x, %y
  %result = fptrunc float %product to half
  store half %result, ptr %p
  ret void
}
