; A poison lane must not spread to the lane that shares its register.

; RUN: gpusafe compile %s --target sm_80 -O0 --emit llvm | FileCheck %s

; CHECK: [[FROZEN:%[0-9]+]] = freeze <2 x i16>
; CHECK-NEXT: bitcast <2 x i16> [[FROZEN]] to <1 x i32>
define half @negate_first_lane(half %x) {
  %pair = insertelement <2 x half> poison, half %x, i32 0
  %negated = fneg <2 x half> %pair
  %lane = extractelement <2 x half> %negated, i32 0
  ret half %lane
}
