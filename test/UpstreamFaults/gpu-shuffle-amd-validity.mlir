// The source -1 of lane 0 is valid, because it is compared as signed.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.icmp "slt"

gpu.module @device {
  gpu.func @run(%value: i32, %output: memref<i32>, %flag: memref<i1>) kernel {
    %offset = arith.constant 1 : i32
    %width = arith.constant 64 : i32
    %result, %valid = gpu.shuffle up %value, %offset, %width : i32
    memref.store %result, %output[] : memref<i32>
    memref.store %valid, %flag[] : memref<i1>
    gpu.return
  }
}
