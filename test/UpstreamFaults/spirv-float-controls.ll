; Nothing keeps the driver from folding these operations.
; RUN: llc -O0 %s -o - | FileCheck %s --implicit-check-not=NoContraction
; CHECK: OpFSub

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %a, float %b) {
  %sum = fadd float %a, %b
  %result = fsub float %sum, %b
  ret float %result
}
