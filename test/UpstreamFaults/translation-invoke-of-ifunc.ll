; The export looks for the callee among the functions only.
; RUN: mlir-translate --import-llvm %s -o %t.mlir
; RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-translate --mlir-to-llvmir %t.mlir

@function = ifunc void (), ptr @resolve
define ptr @resolve() {
  ret ptr null
}
define void @f() personality ptr @resolve {
  invoke void @function() to label %normal unwind label %cleanup
normal:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  ret void
}
