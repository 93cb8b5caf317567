; The export crashes on an alias of an ifunc.
; RUN: mlir-translate --import-llvm %s -o %t.mlir
; RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-translate --mlir-to-llvmir %t.mlir

@function = ifunc void (), ptr @resolve
@other_name = alias void (), ptr @function
define ptr @resolve() {
  ret ptr null
}
