// Two views of one buffer that overlap are copied with memcpy.

// RUN: mlir-opt %s --expand-strided-metadata --finalize-memref-to-llvm | FileCheck %s
// CHECK: llvm.intr.memcpy

func.func @shift(%buffer: memref<9xf32>) {
  %source = memref.subview %buffer[0] [8] [1] : memref<9xf32> to memref<8xf32, strided<[1]>>
  %target = memref.subview %buffer[1] [8] [1] : memref<9xf32> to memref<8xf32, strided<[1], offset: 1>>
  memref.copy %source, %target : memref<8xf32, strided<[1]>> to memref<8xf32, strided<[1], offset: 1>>
  return
}
