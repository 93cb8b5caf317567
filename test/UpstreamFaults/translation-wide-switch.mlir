// The export saturates the case value, so the key -1 takes the default and main returns 1.
// RUN: mlir-translate --mlir-to-llvmir %s -o %t.ll && not lli %t.ll
// RUN: FileCheck %s < %t.ll
// CHECK: i128 18446744073709551615, label

llvm.func @main() -> i32 {
  %key = llvm.mlir.constant(-1 : i128) : i128
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  "llvm.switch"(%key)[^other, ^match] <{
    case_operand_segments = array<i32: 0>, case_values = dense<-1> : vector<1xi128>,
    operandSegmentSizes = array<i32: 1, 0, 0>}> : (i128) -> ()
^match:
  llvm.return %zero : i32
^other:
  llvm.return %one : i32
}
