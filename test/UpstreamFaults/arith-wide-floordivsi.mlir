// The quotient should be -4, whose high half is -1.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%n: i128, %m: i128) -> i64 {
  %quotient = arith.floordivsi %n, %m : i128
  %c64 = arith.constant 64 : i128
  %high = arith.shrui %quotient, %c64 : i128
  %result = arith.trunci %high : i128 to i64
  return %result : i64
}

func.func @main() {
  %n = arith.constant -7 : i128
  %m = arith.constant 2 : i128
  %result = call @compute(%n, %m) : (i128, i128) -> i64
  // CHECK: {{^}}0{{$}}
  vector.print %result : i64
  return
}
