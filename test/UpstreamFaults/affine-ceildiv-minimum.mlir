// The quotient of the minimum has the wrong sign. The right result is negative.

// RUN: mlir-opt %s --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm \
// RUN:   --reconcile-unrealized-casts | mlir-runner -e main --entry-point-result=i64 | FileCheck %s
// CHECK: {{^}}1317624576693539401

func.func @divide(%value: index) -> i64 {
  %quotient = affine.apply affine_map<(d0) -> (d0 ceildiv 7)>(%value)
  %result = arith.index_cast %quotient : index to i64
  return %result : i64
}

func.func @main() -> i64 {
  %minimum = arith.constant -9223372036854775808 : index
  %result = call @divide(%minimum) : (index) -> i64
  return %result : i64
}
