; A uniform select keeps its condition when a uniform branch tests the same vector comparison.

; RUN: %python %S/Inputs/compare_values.py %s
; RUN: %python %S/Inputs/compare_values.py %s --pipeline emit-llvm --chips gfx942

define i64 @select_and_branch(i64 inreg %a, i64 inreg %b) {
entry:
  %less = icmp slt i64 %a, %b
  %selected = select i1 %less, i64 %a, i64 77
  br i1 %less, label %exit, label %then
then:
  %product = mul i64 %selected, %b
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i64 [%product, %then], [%selected, %entry]
  ret i64 %r
}

define i64 @maximum_and_branch(i64 inreg %a, i64 inreg %b) {
entry:
  %maximum = call i64 @llvm.smax(i64 %a, i64 %b)
  %greater = icmp sgt i64 %a, %b
  br i1 %greater, label %exit, label %then
then:
  %product = mul i64 %maximum, %b
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i64 [%product, %then], [%maximum, %entry]
  ret i64 %r
}

define i64 @minimum_with_constant_and_branch(i64 inreg %a, i64 inreg %b) {
entry:
  %minimum = call i64 @llvm.umin(i64 %a, i64 64)
  %greater = icmp ugt i64 %a, 63
  br i1 %greater, label %then, label %exit
then:
  %product = mul i64 %minimum, %b
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i64 [%product, %then], [%minimum, %entry]
  ret i64 %r
}

define i32 @compare_floats_and_branch(float inreg %a, float inreg %b, i32 inreg %c) {
entry:
  %less = fcmp olt float %a, %b
  %selected = select i1 %less, i32 %c, i32 77
  br i1 %less, label %exit, label %then
then:
  %product = mul i32 %selected, %c
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i32 [%product, %then], [%selected, %entry]
  ret i32 %r
}

define i32 @merge_comparisons_and_branch(double inreg %a, double inreg %b, i32 inreg %c) {
entry:
  %less = fcmp olt double %a, %b
  %equal = fcmp oeq double %a, %b
  %at_most = or i1 %less, %equal
  %selected = select i1 %at_most, i32 %c, i32 77
  br i1 %at_most, label %exit, label %then
then:
  %product = mul i32 %selected, %c
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i32 [%product, %then], [%selected, %entry]
  ret i32 %r
}

define i32 @branch_on_lane_of_comparison(i64 inreg %a, i64 inreg %b) {
entry:
  %x = bitcast i64 %a to <2 x i32>
  %y = bitcast i64 %b to <2 x i32>
  %less = icmp slt <2 x i32> %x, %y
  %selected = select <2 x i1> %less, <2 x i32> %x, <2 x i32> splat (i32 77)
  %lane = extractelement <2 x i32> %selected, i32 0
  %is_less = extractelement <2 x i1> %less, i32 1
  br i1 %is_less, label %exit, label %then
then:
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i32 [5, %then], [%lane, %entry]
  ret i32 %r
}
