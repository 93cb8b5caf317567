; Vulkan defines this instruction as x - y * trunc(x / y).
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpFRem

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %x, float %y) {
  %result = frem float %x, %y
  ret float %result
}
