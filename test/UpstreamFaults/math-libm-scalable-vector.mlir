// The vector has a multiple of 2 elements, and only the first 2 are computed.

// RUN: mlir-opt %s --convert-math-to-libm | FileCheck %s
// CHECK-COUNT-2: call @erff
// CHECK-NOT: call @erff
// CHECK: return

func.func @compute(%x: vector<[2]xf32>) -> vector<[2]xf32> {
  %result = math.erf %x : vector<[2]xf32>
  return %result : vector<[2]xf32>
}
