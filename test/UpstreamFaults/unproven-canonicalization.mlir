// A round trip through i8 is removed, so 300 stays 300 and does not become 44.
// RUN: mlir-opt %s --canonicalize | FileCheck %s

// CHECK: func.func @wrap_index(%[[INPUT:[^:]*]]:
// CHECK-NEXT: return %[[INPUT]] :
func.func @wrap_index(%input: index) -> index {
  %narrow = arith.index_castui %input : index to i8
  %wrapped = arith.index_castui %narrow : i8 to index
  return %wrapped : index
}
