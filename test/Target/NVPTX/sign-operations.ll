; Operations on a sign bit keep every other bit, also of a NaN or a subnormal.

; RUN: %evaluate-pipelines sm_75 sm_90
; RUN: FileCheck %s < %t.sm_90.O3.ptx

target triple = "nvptx64-nvidia-cuda"

; EVAL: negate(0x7F800001) == 0xFF800001
define float @negate(float %x) {
  %result = fneg float %x
  ret float %result
}

; EVAL: clear_sign(0xFFF0000000000001) == 0x7FF0000000000001
define double @clear_sign(double %x) {
  %bits = bitcast double %x to i64
  %cleared = and i64 %bits, 9223372036854775807
  %result = bitcast i64 %cleared to double
  ret double %result
}

; EVAL: set_signs(pack(16, 0x7C01, 0x7E02)) == pack(16, 0xFC01, 0xFE02)
define <2 x half> @set_signs(<2 x half> %x) {
  %bits = bitcast <2 x half> %x to <2 x i16>
  %set = or <2 x i16> %bits, splat (i16 -32768)
  %result = bitcast <2 x i16> %set to <2 x half>
  ret <2 x half> %result
}

; EVAL: copy_bf16_sign(0x7F81, bf16(-1)) == 0xFF81
define bfloat @copy_bf16_sign(bfloat %x, bfloat %sign) {
  %result = call bfloat @llvm.copysign.bf16(bfloat %x, bfloat %sign)
  ret bfloat %result
}

; The key of a radix sort.
; EVAL: select_negation(0x7FC00001, 1) == 0xFFC00001
define i32 @select_negation(float %x, i1 %condition) {
  %negated = fneg float %x
  %selected = select i1 %condition, float %negated, float %x
  %result = bitcast float %selected to i32
  ret i32 %result
}

; EVAL: copy_negated_sign(2.0, 0x7FC00000) == f32(-2)
define float @copy_negated_sign(float %x, float %sign) {
  %negated = fneg float %sign
  %result = call float @llvm.copysign.f32(float %x, float %negated)
  ret float %result
}

; EVAL: negate_subnormal(1) == 0x80000001
define float @negate_subnormal(float %x) "denormal-fp-math-f32"="preserve-sign" {
  %result = fneg nnan float %x
  ret float %result
}

; Arithmetic keeps the operand modifier.
; CHECK-LABEL: add_magnitude(
; CHECK:       abs.f32
define float @add_magnitude(float %x, float %y) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %result = fadd float %magnitude, %y
  ret float %result
}
