// A gpu.module inherits what its own data layout leaves out, so host and kernel agree on an index.
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-lower-to-nvvm='chip=sm_90 format=isa' | FileCheck %s

// CHECK: .param .u32 k_param_0
module attributes {dlti.dl_spec = #dlti.dl_spec<index = 32>} {
  gpu.module @m attributes {dlti.dl_spec = #dlti.dl_spec<i64 = dense<64> : vector<2xi64>>} {
    gpu.func @k(%n: index, %out: memref<index>) kernel {
      memref.store %n, %out[] : memref<index>
      gpu.return
    }
  }
}
