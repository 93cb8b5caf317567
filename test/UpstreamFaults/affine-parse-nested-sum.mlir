// The parser builds a remainder, which is 1 for 9. The right result is 16.

// RUN: mlir-opt %s | FileCheck %s
// CHECK: (d0) -> (d0 mod 4)

func.func @add(%value: index) -> index {
  %sum = affine.apply affine_map<(d0) -> (d0 + ((d0 floordiv 4) * 4 - 1))>(%value)
  return %sum : index
}
