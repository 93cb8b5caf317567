// An attribution whose elements have no LLVM type is an error.

// RUN: not gpusafe compile %s --target sm_90 2>&1 | FileCheck %s

gpu.module @m {
  // CHECK: :[[@LINE+1]]:{{.*}} error: cannot lower an attribution of type 'memref<32xtf32
  gpu.func @k() workgroup(%tile: memref<32xtf32, #gpu.address_space<workgroup>>) kernel {
    gpu.return
  }
}
