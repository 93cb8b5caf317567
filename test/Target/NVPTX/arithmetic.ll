; Scalar operations that stock selects wrongly.

; RUN: %evaluate-pipelines sm_80 sm_90

target triple = "nvptx64-nvidia-cuda"

; EVAL: to_signed(shift_i32(-1), 64) == -(2**31)
define i64 @shift_i32(i32 %x) {
  %shifted = shl nsw i32 %x, 31
  %result = sext i32 %shifted to i64
  ret i64 %result
}

; EVAL: shift_i16_lanes(pack(16, 0, -1)) == pack(32, 0, -(2**15))
define <2 x i32> @shift_i16_lanes(<2 x i16> %x) {
  %shifted = shl nsw <2 x i16> %x, <i16 3, i16 15>
  %result = sext <2 x i16> %shifted to <2 x i32>
  ret <2 x i32> %result
}

; EVAL: to_signed(multiply_by_minimum(1), 64) == -(2**31)
define i64 @multiply_by_minimum(i32 %x) {
  %product = mul nsw i32 %x, -2147483648
  %result = sext i32 %product to i64
  ret i64 %result
}

; EVAL: [to_unsigned_bit(x) for x in (0.0, -0.0, 0.5, 1.0, 1.5)] == [0, 0, 0, 1, 1]
define zeroext i1 @to_unsigned_bit(float %x) {
  %result = fptoui float %x to i1
  ret i1 %result
}

; EVAL: to_signed_bits(pack(16, f16(-0.5), f16(-1))) == pack(32, 0, 1)
define <2 x i32> @to_signed_bits(<2 x half> %x) {
  %bits = fptosi <2 x half> %x to <2 x i1>
  %result = zext <2 x i1> %bits to <2 x i32>
  ret <2 x i32> %result
}

; EVAL: [bit_to_bf16(0), bit_to_bf16(1)] == [bf16(0), bf16(-1)]
define bfloat @bit_to_bf16(i1 %x) {
  %result = sitofp i1 %x to bfloat
  ret bfloat %result
}

; EVAL: isnan(to_float(clamp_sum(1.0, 2.0, nan), "f64"))
define double @clamp_sum(double %a, double %b, double %c) {
  %product = fmul nnan contract double %a, %b
  %sum = fadd contract double %product, %c
  %result = call double @llvm.maximum.f64(double %sum, double 1.0)
  ret double %result
}

; EVAL: [get_bit_64(amount) for amount in (0, 63, 64, 100)] == [1, 1, 0, 0]
define i128 @get_bit_64(i128 %amount) {
  %masked = and i128 %amount, 127
  %ones = lshr i128 -1, %masked
  %high = lshr i128 %ones, 64
  %result = and i128 %high, 1
  ret i128 %result
}

; EVAL: [shift_or_zero(5, amount) for amount in (1, 64, 2**32)] == [10, 0, 0]
define i64 @shift_or_zero(i64 %x, i64 %amount) {
  %is_in_range = icmp ult i64 %amount, 64
  %shifted = shl i64 %x, %amount
  %result = select i1 %is_in_range, i64 %shifted, i64 0
  ret i64 %result
}
