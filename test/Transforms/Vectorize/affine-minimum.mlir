// A folded loop expands affine expressions as the final lowering does.
// Upstream's expansion of ceildiv gives 2^62 for the minimum, and not -2^62.

// RUN: gpusafe-opt %s --gpusafe-fold-tails -o %t.mlir && grep -q vector.reduction %t.mlir
// RUN: gpusafe run %t.mlir --kernel main --grid 1 --block 1 | FileCheck %s --match-full-lines
// CHECK: -4611686018427387904

func.func @add_half(%dividend: index, %count: index) -> i64 {
  %zero = arith.constant 0 : i64
  %total = affine.for %i = 0 to %count iter_args(%sum = %zero) -> i64 {
    %half = affine.apply affine_map<()[s0] -> (s0 ceildiv 2)>()[%dividend]
    %index = arith.addi %half, %i : index
    %term = arith.index_cast %index : index to i64
    %next = arith.addi %sum, %term : i64
    affine.yield %next : i64
  }
  return %total : i64
}

func.func @main() {
  %minimum = arith.constant -9223372036854775808 : index
  %one = arith.constant 1 : index
  %total = call @add_half(%minimum, %one) : (index, index) -> i64
  vector.print %total : i64
  return
}
