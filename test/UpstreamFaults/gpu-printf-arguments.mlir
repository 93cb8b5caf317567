// The format reads two values of 4 bytes, but the buffer has 8 bytes and then 1.

// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s
// CHECK: llvm.alloca {{.*}} x !llvm.struct<(i64, i8)>

gpu.module @device {
  gpu.func @run(%first: index, %second: i8) kernel {
    gpu.printf "%d %d", %first, %second : index, i8
    gpu.return
  }
}
