; Vulkan leaves OpSRem undefined for a negative operand.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpSRem

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(i32 %a, i32 %b) {
  %result = srem i32 %a, %b
  ret i32 %result
}
