// A pointer to the heap is cast to workgroup memory.

// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s
// CHECK: %[[HEAP:.*]] = llvm.call @malloc
// CHECK: llvm.addrspacecast %[[HEAP]] : !llvm.ptr to !llvm.ptr<3>

gpu.module @device {
  gpu.func @run(%value: f32) kernel {
    %buffer = memref.alloc() : memref<f32, 3>
    memref.store %value, %buffer[] : memref<f32, 3>
    gpu.return
  }
}
