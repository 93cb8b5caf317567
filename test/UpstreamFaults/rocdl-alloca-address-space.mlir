// AMD's stack is in address space 5.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.alloca {{.*}} -> !llvm.ptr{{$}}

gpu.module @device {
  gpu.func @run(%value: f32) kernel {
    %buffer = memref.alloca() : memref<f32>
    memref.store %value, %buffer[] : memref<f32>
    gpu.return
  }
}
