// A strided copy calls a function of the host's runtime library.

// RUN: not mlir-opt %s --convert-gpu-to-nvvm 2>&1 | FileCheck %s
// CHECK: 'memrefCopy' does not reference a symbol

gpu.module @device {
  gpu.func @run(%source: memref<2xf32, strided<[2]>>, %target: memref<2xf32>) kernel {
    memref.copy %source, %target : memref<2xf32, strided<[2]>> to memref<2xf32>
    gpu.return
  }
}
