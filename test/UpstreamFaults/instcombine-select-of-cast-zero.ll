; InstCombine turns `x < 0 ? 0 : extend(x)` into a select that gives +0.0 for -0.0.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: extend_nonnegative u32 [1 << 31] -> u64 [1 << 63]
; MEMORY: extend_nonnegative u32 [0xBF800000] -> u64 [0]
define void @extend_nonnegative(ptr %p) {
  %x = load float, ptr %p
  %is_negative = fcmp olt float %x, 0.0
  %wide = fpext float %x to double
  %result = select i1 %is_negative, double 0.0, double %wide
  store double %result, ptr %p
  ret void
}
