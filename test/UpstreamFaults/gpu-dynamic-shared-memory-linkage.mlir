// The variable is a static one of one byte, and not `.extern`.

// RUN: mlir-opt %s --convert-gpu-to-nvvm --reconcile-unrealized-casts --nvvm-attach-target \
// RUN:   --gpu-module-to-binary=format=isa | FileCheck %s
// CHECK: \09.shared .align 16 .b8 __dynamic_shmem__0;

gpu.module @device {
  gpu.func @run(%index: index, %value: i8) kernel {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    memref.store %value, %bytes[%index] : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.barrier
    %loaded = memref.load %bytes[%index] : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.printf "%c", %loaded : i8
    gpu.return
  }
}
