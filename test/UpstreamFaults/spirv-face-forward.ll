; FaceForward returns its first operand if the product is negative. The select returns -%n then.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpFunctionParameter
; CHECK: OpFunctionParameter
; CHECK: [[N:%[0-9]+]] = OpFunctionParameter
; CHECK: FaceForward [[N]]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %a, float %b, float %n) {
  %product = fmul float %a, %b
  %negative = fcmp olt float %product, 0.0
  %minus = fneg float %n
  %result = select i1 %negative, float %minus, float %n
  ret float %result
}
