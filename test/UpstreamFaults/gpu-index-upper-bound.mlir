// The bound 2^32 + 1 becomes 1, so that the ID is taken to be 0.

// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s
// CHECK: nvvm.read.ptx.sreg.ctaid.x range <i32, 0, 1>

gpu.module @device {
  gpu.func @run(%output: memref<index>) kernel {
    %block = gpu.block_id x upper_bound 4294967297
    memref.store %block, %output[] : memref<index>
    gpu.return
  }
}
