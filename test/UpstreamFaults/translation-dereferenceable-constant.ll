; The export folds the cast, and then attaches metadata to the constant.
; RUN: mlir-translate --import-llvm %s -o %t.mlir
; RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-translate --mlir-to-llvmir %t.mlir

define ptr @f() {
  %pointer = inttoptr i64 16 to ptr, !dereferenceable !{i64 4}
  ret ptr %pointer
}
