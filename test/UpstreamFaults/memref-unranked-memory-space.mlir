// The descriptor is addressed as if it were in the memory space of the data.

// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s
// CHECK: llvm.getelementptr {{.*}} : (!llvm.ptr) -> !llvm.ptr<3>

func.func @get_size(%buffer: memref<*xf32, 3>, %dimension: index) -> index {
  %size = memref.dim %buffer, %dimension : memref<*xf32, 3>
  return %size : index
}
