; LLVM's libm intrinsics become calls of the device library, unless the back end's own lowering is
; as accurate as the flags require.

; DEFINE: %{compare} = gpusafe run %s --grid 1 --block 1 -2.5 3 %t.npy --against
; RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.zeros(8, numpy.float16))"
; RUN: gpusafe compile %s --target sm_80 --emit llvm -o %t.nvptx.ll
; RUN: gpusafe compile %s --target gfx942 -O0 --emit llvm -o %t.amdgpu.ll
; RUN: %{compare} %t.nvptx.ll
; RUN: %{compare} %t.amdgpu.ll
; RUN: llc %t.nvptx.ll -o %t.ptx
; RUN: llc %t.amdgpu.ll -o %t.s
; RUN: gpusafe compile %s --target gfx942 --emit mlir | FileCheck %s

; The results are rounded to f16, which hides the libraries' errors in the last place.
define void @compute(float %x, i32 %n, ptr %output) {
  %y = sitofp i32 %n to float
  %wide = fpext float %x to double
  ; CHECK: llvm.call @__ocml_sin_f32
  %sine = call float @llvm.sin.f32(float %x)
  ; CHECK: llvm.intr.cos
  %cosine = call afn float @llvm.cos.f32(float %x)
  ; CHECK: llvm.call @__ocml_pow_f32
  %power = call float @llvm.pow.f32(float %x, float %y)
  ; CHECK: llvm.call @__ocml_pown_f32
  %integer_power = call float @llvm.powi.f32.i32(float %x, i32 %n)
  ; CHECK: llvm.intr.exp10
  %decimal_power = call float @llvm.exp10.f32(float %x)
  ; CHECK: llvm.call @__ocml_exp_f64
  %exponential = call double @llvm.exp.f64(double %wide)
  %narrow_exponential = fptrunc double %exponential to float
  ; CHECK: llvm.call @__ocml_atan2_f32
  %angle = call float @llvm.atan2.f32(float %x, float %y)
  ; CHECK: llvm.call @__ocml_cos_f32
  %pair = call {float, float} @llvm.sincos.f32(float %y)
  %pair_cosine = extractvalue {float, float} %pair, 1

  %parts = call {float, float} @llvm.modf.f32(float %x)
  %fraction = extractvalue {float, float} %parts, 0
  %nearest = call i64 @llvm.lround.i64.f32(float %x)
  %even = call i64 @llvm.llrint.i64.f64(double %wide)
  %product = mul i64 %nearest, %even
  %float_product = sitofp i64 %product to float
  %offset = fadd float %fraction, %float_product
  %shifted_angle = fadd float %angle, %offset

  %v0 = insertelement <8 x float> poison, float %sine, i32 0
  %v1 = insertelement <8 x float> %v0, float %cosine, i32 1
  %v2 = insertelement <8 x float> %v1, float %power, i32 2
  %v3 = insertelement <8 x float> %v2, float %integer_power, i32 3
  %v4 = insertelement <8 x float> %v3, float %decimal_power, i32 4
  %v5 = insertelement <8 x float> %v4, float %narrow_exponential, i32 5
  %v6 = insertelement <8 x float> %v5, float %shifted_angle, i32 6
  %v7 = insertelement <8 x float> %v6, float %pair_cosine, i32 7
  ; CHECK: llvm.call @__ocml_tanh_f32
  %bounded = call <8 x float> @llvm.tanh.v8f32(<8 x float> %v7)
  %sum = fadd <8 x float> %v7, %bounded
  %rounded = fptrunc <8 x float> %sum to <8 x half>
  store <8 x half> %rounded, ptr %output, align 2
  ret void
}
