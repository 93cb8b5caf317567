; Operations that the back end cannot select.

; RUN: %evaluate-pipelines sm_75 sm_100

target triple = "nvptx64-nvidia-cuda"

; EVAL: [to_signed(round_to_even(x), 64) for x in (2.5, -3.5)] == [2, -4]
define i64 @round_to_even(float %x) {
  %result = call i64 @llvm.lrint.i64.f32(float %x)
  ret i64 %result
}

; EVAL: [to_signed(round_away(x), 64) for x in (2.5, -0.49999999999999994)] == [3, 0]
define i64 @round_away(double %x) {
  %result = call i64 @llvm.llround.i64.f64(double %x)
  ret i64 %result
}

; EVAL: all(split_integral(x) == pack(32, *map(f32, modf(x))) for x in (2.75, -3.0, -inf, -0.25))
define {float, float} @split_integral(float %x) {
  %result = call {float, float} @llvm.modf.f32(float %x)
  ret {float, float} %result
}

; EVAL: get_exponents(pack(16, f16(6), 1)) == pack(32, 3, -23)
define <2 x i32> @get_exponents(<2 x half> %x) {
  %pair = call {<2 x half>, <2 x i32>} @llvm.frexp.v2f16.v2i32(<2 x half> %x)
  %result = extractvalue {<2 x half>, <2 x i32>} %pair, 1
  ret <2 x i32> %result
}

; EVAL: canonicalize(pack(16, 0x7C01, 0x8001)) & pack(16, 0x7E00, -1) == pack(16, 0x7E00, 0x8001)
define <2 x half> @canonicalize(<2 x half> %x) {
  %result = call <2 x half> @llvm.canonicalize.v2f16(<2 x half> %x)
  ret <2 x half> %result
}

; EVAL: swap_bytes(0x0102030405060708) == 0x0403020108070605
define <2 x i32> @swap_bytes(<2 x i32> %x) {
  %result = call <2 x i32> @llvm.bswap.v2i32(<2 x i32> %x)
  ret <2 x i32> %result
}

define i64 @add_arguments(i32 %unused, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %first = va_arg ptr %list, i32
  %second = va_arg ptr %list, i64
  %extended = zext i32 %first to i64
  %result = add i64 %extended, %second
  ret i64 %result
}

; EVAL: pass_arguments(3) == 2**40 + 3
; EVAL: "ld.local" not in get_body("add_arguments") or "cvta.to.local" in get_body("add_arguments")
define i64 @pass_arguments(i32 %x) {
  %result = call i64 (i32, ...) @add_arguments(i32 0, i32 %x, i64 1099511627776)
  ret i64 %result
}
