; A function that flushes only f32 keeps the subnormals of f16 and bf16.

; RUN: %evaluate-pipelines sm_80 sm_90

target triple = "nvptx64-nvidia-cuda"

; EVAL: add_f16(1, 2) == 3
define half @add_f16(half %a, half %b) #0 {
  %result = fadd half %a, %b
  ret half %result
}

; EVAL: subtract_products(pack(16, 3, f16(0)), pack(16, f16(2), f16(-1))) == pack(16, 3, f16(-0.0))
define <2 x half> @subtract_products(<2 x half> %a, <2 x half> %b) #0 {
  %product = fmul <2 x half> %a, %b
  %result = fsub <2 x half> %product, %a
  ret <2 x half> %result
}

; EVAL: is_f16_less(1, 2) == 1
define zeroext i1 @is_f16_less(half %a, half %b) #0 {
  %result = fcmp olt half %a, %b
  ret i1 %result
}

; EVAL: get_f16_maximum(1, 2) == 2
define half @get_f16_maximum(half %a, half %b) #0 {
  %result = call half @llvm.maxnum.f16(half %a, half %b)
  ret half %result
}

; EVAL: multiply_bf16(3, bf16(2)) == 6
define bfloat @multiply_bf16(bfloat %a, bfloat %b) #0 {
  %result = fmul bfloat %a, %b
  ret bfloat %result
}

; EVAL: pairs = [(1, 2), (0x8001, 0), (0x7F7F, bf16(inf)), (0x8000, 0), (0, bf16(nan))]
; EVAL: [is_bf16_less(a, b) for a, b in pairs] == [1, 1, 1, 0, 0]
define zeroext i1 @is_bf16_less(bfloat %a, bfloat %b) #0 {
  %result = fcmp olt bfloat %a, %b
  ret i1 %result
}

attributes #0 = { "denormal-fp-math-f32"="preserve-sign" }
