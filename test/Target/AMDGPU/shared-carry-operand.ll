; An operand of several sums with a carry gets one opaque copy.

; RUN: gpusafe compile %s --target gfx942 --emit llvm | FileCheck %s

; CHECK: call i64 @llvm.amdgcn.softwqm
; CHECK-NOT: call i64 @llvm.amdgcn.softwqm
define i64 @add_twice(i64 %a, i64 %b, i32 %c, i32 %d) {
  %product = mul i64 %a, %b
  %wide_c = zext i32 %c to i64
  %wide_d = zext i32 %d to i64
  %first = call i64 @llvm.uadd.sat(i64 %product, i64 %wide_c)
  %second = call i64 @llvm.uadd.sat(i64 %product, i64 %wide_d)
  %r = xor i64 %first, %second
  ret i64 %r
}
