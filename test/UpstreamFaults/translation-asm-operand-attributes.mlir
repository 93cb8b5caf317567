// The `elementtype` of the first operand lands on the result.
// RUN: not mlir-translate --mlir-to-llvmir %s 2>&1 | FileCheck %s
// CHECK: {{[eE]}}lementtype

llvm.func @f(%pointer: !llvm.ptr) {
  llvm.inline_asm operand_attrs = [{elementtype = i32}] "", "=*m" %pointer : (!llvm.ptr) -> ()
  llvm.return
}
