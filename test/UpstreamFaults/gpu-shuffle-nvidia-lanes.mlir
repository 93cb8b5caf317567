// Lanes 16 to 31 may execute the shuffle too, but are not in its member mask.

// RUN: mlir-opt %s --convert-gpu-to-nvvm --canonicalize | FileCheck %s
// CHECK-NOT: laneid
// CHECK: nvvm.shfl.sync

gpu.module @device {
  gpu.func @run(%value: i32, %output: memref<i32>, %flag: memref<i1>) kernel {
    %offset = arith.constant 1 : i32
    %width = arith.constant 16 : i32
    %result, %valid = gpu.shuffle xor %value, %offset, %width : i32
    memref.store %result, %output[] : memref<i32>
    memref.store %valid, %flag[] : memref<i1>
    gpu.return
  }
}
