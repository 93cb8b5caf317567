// The view gets the sizes [3, 1] in place of [1, 3]. Only the verifier notices.

// RUN: not mlir-opt %s --expand-strided-metadata 2>&1 | FileCheck %s
// CHECK: expected result type with size = 3 instead of 1

!cube = memref<1x3x2xi64, strided<[?, ?, ?], offset: ?>>
!row = memref<1x3xi64, strided<[?, ?], offset: ?>>

func.func @get_row(%cube: !cube) -> !row {
  %row = memref.subview %cube[0, 0, 0] [1, 3, 1] [1, 1, 1] : !cube to !row
  return %row : !row
}
