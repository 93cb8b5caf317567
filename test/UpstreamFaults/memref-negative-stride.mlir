// The product of a positive index and the stride -1 wraps as unsigned, so it is poison.

// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s
// CHECK: llvm.mul {{.*}} overflow<nsw, nuw>

func.func @load(%reversed: memref<8xf32, strided<[-1], offset: 7>>, %index: index) -> f32 {
  %element = memref.load %reversed[%index] : memref<8xf32, strided<[-1], offset: 7>>
  return %element : f32
}
