; Pow is undefined for a negative base.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpLabel
; CHECK-NEXT: Pow
; CHECK-NEXT: OpReturnValue

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %x, float %y) {
  %result = call float @llvm.pow(float %x, float %y)
  ret float %result
}
