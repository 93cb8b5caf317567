// The lowering for AMD calls functions of the host's C library.

// RUN: not mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 --mlir-print-ir-after-failure 2>&1 | FileCheck %s
// CHECK: callee = @abort

gpu.module @device {
  gpu.func @run(%condition: i1) kernel {
    cf.assert %condition, "failed"
    gpu.return
  }
}
