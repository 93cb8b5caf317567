; InstCombine removes a conversion that overflows or rounds.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: overflow_through_f16 u8 [32] -> u32 [0x7F800000]
define void @overflow_through_f16(ptr %p) {
  %byte = load i8, ptr %p
  %word = zext i8 %byte to i32
  %shifted = shl i32 %word, 12
  %narrow = uitofp i32 %shifted to half
  %result = fpext half %narrow to float
  store float %result, ptr %p
  ret void
}

; MEMORY: round_negative_as_unsigned u16 [0xBC00] -> u64 [0x41F0000000000000]
define void @round_negative_as_unsigned(ptr %p) {
  %x = load half, ptr %p
  %signed = fptosi half %x to i32
  %narrow = uitofp i32 %signed to float
  %result = fpext float %narrow to double
  store double %result, ptr %p
  ret void
}
