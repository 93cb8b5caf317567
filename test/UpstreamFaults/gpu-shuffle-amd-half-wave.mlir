// On gfx1100, ds_bpermute_b32 cannot read the other half of a wave of 64.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx1100 | FileCheck %s
// CHECK: rocdl.ds_bpermute

gpu.module @device {
  gpu.func @run(%value: i32, %output: memref<i32>, %flag: memref<i1>) kernel {
    %offset = arith.constant 33 : i32
    %width = arith.constant 64 : i32
    %result, %valid = gpu.shuffle xor %value, %offset, %width : i32
    memref.store %result, %output[] : memref<i32>
    memref.store %valid, %flag[] : memref<i1>
    gpu.return
  }
}
