; OpOrdered needs the Kernel capability.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpOrdered

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i1 @compute(float %a, float %b) {
  %result = fcmp ord float %a, %b
  ret i1 %result
}
