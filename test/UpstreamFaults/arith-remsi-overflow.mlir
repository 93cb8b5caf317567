// In arith, only a divisor of 0 is undefined, so the remainder of INT_MIN by -1 is 0.

// RUN: mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir | opt -O1 -S | FileCheck %s

func.func private @get_remainder(%n: i32, %m: i32) -> i32 {
  %result = arith.remsi %n, %m : i32
  return %result : i32
}

// CHECK-LABEL: @main
// CHECK-NEXT: ret i32 poison
func.func @main() -> i32 {
  %n = arith.constant -2147483648 : i32
  %m = arith.constant -1 : i32
  %result = call @get_remainder(%n, %m) : (i32, i32) -> i32
  return %result : i32
}
