// The last element is at offset 21, but the variable has 8 elements.

// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s
// CHECK: llvm.mlir.global {{.*}} : !llvm.array<8 x i32>

gpu.module @device {
  gpu.func @run() workgroup(%padded: memref<8xi32, strided<[3]>, 3>) kernel {
    gpu.return
  }
}
