// The 48 bits are cast to one word of 32.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.bitcast {{.*}} : i48 to vector<1xi32>

gpu.module @device {
  gpu.func @run(%value: i48, %output: memref<i48>, %flag: memref<i1>) kernel {
    %offset = arith.constant 1 : i32
    %width = arith.constant 64 : i32
    %result, %valid = gpu.shuffle xor %value, %offset, %width : i48
    memref.store %result, %output[] : memref<i48>
    memref.store %valid, %flag[] : memref<i1>
    gpu.return
  }
}
