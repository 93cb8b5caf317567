// An element of type i32 is loaded as an i64.

// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s
// CHECK: %[[ADDRESS:.*]] = llvm.getelementptr {{.*}} -> !llvm.ptr, i32
// CHECK-NEXT: llvm.load %[[ADDRESS]] : !llvm.ptr -> i64

func.func @reshape(%source: memref<4xf32>, %shape: memref<?xi32>) -> memref<*xf32> {
  %result = memref.reshape %source(%shape) : (memref<4xf32>, memref<?xi32>) -> memref<*xf32>
  return %result : memref<*xf32>
}
