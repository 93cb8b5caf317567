; Vulkan counts the bits of only 32-bit integers.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: [[LONG:%[0-9]+]] = OpTypeInt 64
; CHECK: OpBitCount [[LONG]]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i64 @compute(i64 %x) {
  %result = call i64 @llvm.ctpop(i64 %x)
  ret i64 %result
}
