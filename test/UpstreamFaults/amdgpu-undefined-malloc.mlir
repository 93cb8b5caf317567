// The lowering for AMD calls malloc, which ROCm's device libraries do not define.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.call @malloc

gpu.module @device {
  gpu.func @run(%value: f32) kernel {
    %buffer = memref.alloc() : memref<f32>
    memref.store %value, %buffer[] : memref<f32>
    gpu.return
  }
}
