// The negation of %y is poison for the minimum, although -1 minus the minimum is representable.

// RUN: mlir-opt %s --lower-affine | FileCheck %s
// CHECK: arith.muli %arg1, %c-1 overflow<nsw>

func.func @subtract(%x: index, %y: index) -> index {
  %difference = affine.apply affine_map<(d0, d1) -> (d0 - d1)>(%x, %y)
  return %difference : index
}
