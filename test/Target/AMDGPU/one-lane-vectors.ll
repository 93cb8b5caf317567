; The opaque copy of a vector with one lane must be a scalar, or the back end fails.

; RUN: gpusafe compile %s --target gfx942 -O0 | FileCheck %s
; RUN: gpusafe compile %s --target gfx942 | FileCheck %s

; CHECK-LABEL: subtract_from_zero:
; CHECK: v_sub_f32
define void @subtract_from_zero(<1 x float> %a, ptr addrspace(1) %result) {
  %difference = fsub <1 x float> zeroinitializer, %a
  store <1 x float> %difference, ptr addrspace(1) %result
  ret void
}

; CHECK-LABEL: merge_sign_bytes:
; CHECK: v_ashrrev_i64
define <1 x i64> @merge_sign_bytes(<1 x i64> %a, <1 x i64> %b) {
  %high = ashr <1 x i64> %a, splat (i64 8)
  %merged = or <1 x i64> %high, %b
  ret <1 x i64> %merged
}
