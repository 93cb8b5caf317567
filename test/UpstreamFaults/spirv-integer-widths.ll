; The sum is not reduced to 24 bits before the shift.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpIAdd
; CHECK-NEXT: OpShiftRightLogical

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i24 @compute(i24 %a, i24 %b) {
  %sum = add i24 %a, %b
  %result = lshr i24 %sum, 1
  ret i24 %result
}
