; ptxas predicates an addition that a select follows, but not one that adds a select.
; RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s

; CHECK-LABEL: @single_use(
; CHECK: [[SUM:%.*]] = add <4 x i32> [[BEFORE:%[^,]*]], {{%.*}}
; CHECK: select <4 x i1> {{%.*}}, <4 x i32> [[SUM]], <4 x i32> [[BEFORE]]
define <4 x i32> @single_use(<4 x i32> %before, <4 x i32> %term, <4 x i1> %mask) {
  %masked_term = select <4 x i1> %mask, <4 x i32> %term, <4 x i32> zeroinitializer
  %sum = add <4 x i32> %masked_term, %before
  ret <4 x i32> %sum
}

; A select with another user would stay.
; CHECK-LABEL: @shared(
; CHECK: select {{.*}} zeroinitializer
; CHECK-NOT: select
define <4 x i32> @shared(<4 x i32> %before, <4 x i32> %term, <4 x i1> %mask, ptr %out) {
  %masked_term = select <4 x i1> %mask, <4 x i32> %term, <4 x i32> zeroinitializer
  store <4 x i32> %masked_term, ptr %out
  %sum = add <4 x i32> %masked_term, %before
  ret <4 x i32> %sum
}
