// The values are 1, 0, 0, 1, 1, and a module with no linalg op gets the constant 1.
// RUN: mlir-opt %s --convert-linalg-to-loops | FileCheck %s

// CHECK: %[[ONE:.*]] = arith.constant 1 : index
// CHECK: affine.store %[[ONE]],
func.func @store_halves(%output: memref<5xindex>) {
  affine.for %i = -1 to 4 {
    %half = affine.apply affine_map<(i) -> ((i mod 4) floordiv 2)>(%i)
    affine.store %half, %output[%i + 1] : memref<5xindex>
  }
  return
}
