// The induction variable wraps from 100 to -56, and the loop goes on. The right trip count is 2.

// RUN: mlir-opt %s --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm \
// RUN:   --reconcile-unrealized-casts | mlir-runner -e main --entry-point-result=i64 | FileCheck %s
// CHECK: {{^}}14{{$}}

func.func @main() -> i64 {
  %lower = arith.constant 0 : i8
  %upper = arith.constant 120 : i8
  %step = arith.constant 100 : i8
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %trip_count = scf.for %i = %lower to %upper step %step iter_args(%count = %zero) -> i64 : i8 {
    %next = arith.addi %count, %one : i64
    scf.yield %next : i64
  }
  return %trip_count : i64
}
