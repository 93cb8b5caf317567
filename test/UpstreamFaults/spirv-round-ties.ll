; Round may break a tie in either direction.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpExtInst {{.*}} Round %

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(float %x) {
  %result = call float @llvm.round(float %x)
  ret float %result
}
