// An extraction of a row at a dynamic index is left unconverted.

// RUN: mlir-opt %s --convert-vector-to-llvm | FileCheck %s
// CHECK: vector.extract

func.func @get_row(%rows: vector<2x4xi32>, %index: index) -> vector<4xi32> {
  %row = vector.extract %rows[%index] : vector<4xi32> from vector<2x4xi32>
  return %row : vector<4xi32>
}
