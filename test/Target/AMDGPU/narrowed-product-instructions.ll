; -1.0 * 0.0, rounded to 16 bits, is -0.0. An fma that adds +0.0 loses that sign.

; DEFINE: %{check} = FileCheck %s --implicit-check-not='{{_mix.*, 0( |$)}}'
; RUN: gpusafe compile %s --target gfx942 | %{check}
; RUN: gpusafe compile %s --target gfx1100 | %{check}
; RUN: gpusafe compile %s --target gfx1250 | %{check}

; CHECK-LABEL: scalar:
; CHECK:       s_brev_b32 [[ZERO:s[0-9]+]], 1
; CHECK:       v_fma_mixlo_f16 v0, v0, v1, [[ZERO]]
define half @scalar(float %a, float %b) {
  %p = fmul float %a, %b
  %h = fptrunc float %p to half
  ret half %h
}

define bfloat @brain(float %a, float %b) {
  %p = fmul float %a, %b
  %h = fptrunc float %p to bfloat
  ret bfloat %h
}

define half @negated_lane(<2 x float> %a, <2 x float> %b, ptr %out) {
  %p = fmul <2 x float> %a, %b
  %low = extractelement <2 x float> %p, i32 0
  store float %low, ptr %out
  %high = extractelement <2 x float> %p, i32 1
  %n = fneg float %high
  %h = fptrunc float %n to half
  ret half %h
}

; CHECK-LABEL: any_zero:
; CHECK:       v_fma_mixlo_f16 v0, v0, v1, 0
define half @any_zero(float %a, float %b) {
  %p = fmul nsz float %a, %b
  %h = fptrunc float %p to half
  ret half %h
}
