// MLIR's parser takes the first of these sums for `d0 mod 4`.

// RUN: gpusafe compile %s --target sm_80 | %evaluate-ptx %s -
// RUN: gpusafe-opt %s | FileCheck %s

// CHECK: (d0) -> (d0 + (d0 floordiv 4) * 4 - 1)
// EVAL: add_rounded(9) == 16
func.func @add_rounded(%value: index) -> index {
  %sum = affine.apply affine_map<(d0) -> (d0 + ((d0 floordiv 4) * 4 - 1))>(%value)
  return %sum : index
}

// The parentheses of a factor stay, and so do those in a string.
// CHECK: "+ (floordiv)"
// EVAL: add_product(9) == 12
func.func @add_product(%value: index) -> index attributes {remark = "+ (floordiv)"} {
  %sum = affine.apply affine_map<(d0) -> (d0 + (d0 floordiv 4 - 1) * 3)>(%value)
  return %sum : index
}
