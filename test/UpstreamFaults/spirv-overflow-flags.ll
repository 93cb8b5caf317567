; The high half of a negative product is not zero.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpSMulExtended
; CHECK-NOT: OpShiftRightArithmetic
; CHECK: OpINotEqual

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i1 @compute(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.smul.with.overflow(i32 %a, i32 %b)
  %result = extractvalue { i32, i1 } %pair, 1
  ret i1 %result
}
