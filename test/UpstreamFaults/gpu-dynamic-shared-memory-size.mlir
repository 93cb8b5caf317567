// The size is 0, whatever the launch provides.

// RUN: mlir-opt %s --convert-gpu-to-nvvm --canonicalize | FileCheck %s
// CHECK: %[[ZERO:.*]] = llvm.mlir.constant(0 : index)
// CHECK: llvm.store %[[ZERO]]

gpu.module @device {
  gpu.func @run(%output: memref<index>) kernel {
    %c0 = arith.constant 0 : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %size = memref.dim %bytes, %c0 : memref<?xi8, #gpu.address_space<workgroup>>
    memref.store %size, %output[] : memref<index>
    gpu.return
  }
}
