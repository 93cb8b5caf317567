; The round trip drops the models, the attribute, the prefix and the bundle.
; RUN: mlir-translate --import-llvm %s | mlir-translate --mlir-to-llvmir | FileCheck %s --match-full-lines
; CHECK: @variable = thread_local global i32 1
; CHECK: define swiftcc void @f(ptr %0) {
; CHECK: call void %0()

@variable = thread_local(initialexec) global i32 1, code_model "large"
define swiftcc void @f(ptr swiftself %callee) prefix i32 1 {
  call void %callee() [ "kcfi"(i32 42) ]
  ret void
}
