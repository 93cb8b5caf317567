; frem is exact (nvptx_frem_inexact). Python's fmod is the oracle.

; RUN: %evaluate-pipelines sm_75

target triple = "nvptx64-nvidia-cuda"

; EVAL: get_remainder(1e10, 3.0) == f32(1)
; EVAL: magnitudes = [0, 1, 0x7FFFFF, 0x800000, f32(0.1), f32(3), f32(6), f32(1e10), 0x7F7FFFFF]
; EVAL: pairs = [(x | sign, y) for x in magnitudes for y in magnitudes[1:] for sign in (0, 2**31)]
; EVAL: all(get_remainder(x, y) == f32(fmod(to_float(x, "f32"), to_float(y, "f32"))) for x, y in pairs)
; EVAL: all(isnan(to_float(get_remainder(x, y), "f32")) for x, y in [(inf, 1.0), (1.0, 0.0), (nan, 1.0), (1.0, nan)])
; EVAL: [get_remainder(-5.0, inf), get_remainder(7.0, -4.0)] == [f32(-5), f32(3)]
define float @get_remainder(float %dividend, float %divisor) {
  %result = frem float %dividend, %divisor
  ret float %result
}

; EVAL: pairs = [(1e300, 7.0), (-1.7e308, 1.5e-323), (1e-310, 3e-320), (-6.0, 3.0), (0.3, 0.1)]
; EVAL: all(get_f64_remainder(x, y) == f64(fmod(x, y)) for x, y in pairs)
define double @get_f64_remainder(double %dividend, double %divisor) {
  %result = frem double %dividend, %divisor
  ret double %result
}

; EVAL: get_f16_remainders(pack(16, f16(65504), f16(-6)), pack(16, 3, f16(3))) == pack(16, 65504 * 2**24 % 3, f16(-0.0))
define <2 x half> @get_f16_remainders(<2 x half> %dividend, <2 x half> %divisor) {
  %result = frem <2 x half> %dividend, %divisor
  ret <2 x half> %result
}

; EVAL: get_bf16_remainder(bf16(2.0**100), bf16(3)) == bf16(1)
define bfloat @get_bf16_remainder(bfloat %dividend, bfloat %divisor) {
  %result = frem bfloat %dividend, %divisor
  ret bfloat %result
}
