; The round trip replaces the constructor's data by null.
; RUN: mlir-translate --import-llvm %s | mlir-translate --mlir-to-llvmir | FileCheck %s
; CHECK: { i32 1, ptr @initialize, ptr null }

@key = global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @initialize, ptr @key }]
define void @initialize() {
  ret void
}
