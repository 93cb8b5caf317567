; An aggregate member that is poison aborts the translation.
; RUN: not --crash llc -O0 %s -o - 2>&1 | FileCheck %s
; CHECK: unable to translate instruction: call llvm.spv.const.composite

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define [2 x [2 x i32]] @compute() {
  ret [2 x [2 x i32]] [[2 x i32] [i32 1, i32 2], [2 x i32] poison]
}
