; SaturatedConversion needs the Kernel capability.
; RUN: llc -O0 %s -o - | FileCheck %s --implicit-check-not="OpCapability Kernel"
; CHECK: OpDecorate {{.*}} SaturatedConversion

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(float %x) {
  %result = call i32 @llvm.fptosi.sat(float %x)
  ret i32 %result
}
