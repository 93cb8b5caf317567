// The store assumes more alignment than the allocation has.

// RUN: mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir | FileCheck %s
// CHECK: alloca <4 x float>, i64 1, align 4
// CHECK: store <4 x float> {{.*}}, align 16

func.func @store(%value: vector<4xf32>) {
  %buffer = memref.alloca() {alignment = 4} : memref<vector<4xf32>>
  memref.store %value, %buffer[] : memref<vector<4xf32>>
  return
}
