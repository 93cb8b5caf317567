// The key 2^32 + 1 selects case 1. The right result is 20.

// RUN: mlir-opt %s --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm \
// RUN:   --reconcile-unrealized-casts | mlir-runner -e main --entry-point-result=i64 | FileCheck %s
// CHECK: {{^}}10{{$}}

func.func @main() -> i64 {
  %key = arith.constant 4294967297 : index
  %matched = arith.constant 10 : i64
  %unmatched = arith.constant 20 : i64
  %result = scf.index_switch %key -> i64
  case 1 { scf.yield %matched : i64 }
  default { scf.yield %unmatched : i64 }
  return %result : i64
}
