; The assembler reads this literal as 15360.0, and not as 1.0.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpConstant %{{[0-9]+}} 15360

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define half @compute(half %x) {
  %result = fadd half %x, 1.0
  ret half %result
}
