; For an amount of 0, the right shift is by 32.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: [[REST:%[0-9]+]] = OpISub
; CHECK: OpShiftRightLogical {{.*}} [[REST]]
; CHECK-NEXT: OpBitwiseOr

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(i32 %a, i32 %b, i32 %amount) {
  %result = call i32 @llvm.fshl(i32 %a, i32 %b, i32 %amount)
  ret i32 %result
}
