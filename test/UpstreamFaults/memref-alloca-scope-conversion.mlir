// AMD's stack pointer is in address space 5.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.intr.stacksave : !llvm.ptr{{$}}

gpu.module @device {
  gpu.func @run(%value: f32, %output: memref<f32>) kernel {
    memref.alloca_scope {
      memref.store %value, %output[] : memref<f32>
    }
    gpu.return
  }
}
