; NMin returns the operand that is not a NaN.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: NMin
; CHECK-NEXT: OpReturnValue

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %a, float %b) {
  %result = call float @llvm.minimum(float %a, float %b)
  ret float %result
}
