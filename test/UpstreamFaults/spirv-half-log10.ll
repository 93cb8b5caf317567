; The half constant has the 32 bits of a float.
; RUN: llc -O0 -filetype=obj %s -o %t.spv
; RUN: not spirv-val %t.spv 2>&1 | FileCheck %s
; CHECK: high-order bits of a literal number

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define half @compute(half %x) {
  %result = call half @llvm.log10(half %x)
  ret half %result
}
