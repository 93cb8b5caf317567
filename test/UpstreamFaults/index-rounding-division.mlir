// The quotient should be negative.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%n: i64, %m: i64) -> i64 {
  %dividend = index.casts %n : i64 to index
  %divisor = index.casts %m : i64 to index
  %quotient = index.ceildivs %dividend, %divisor
  %result = index.casts %quotient : index to i64
  return %result : i64
}

func.func @main() {
  %n = arith.constant -9223372036854775808 : i64
  %m = arith.constant 2 : i64
  %result = call @compute(%n, %m) : (i64, i64) -> i64
  // CHECK: {{^}}4611686018427387904{{$}}
  vector.print %result : i64
  return
}
