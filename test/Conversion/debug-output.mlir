// The conversions print their decisions, and count them.

// RUN: env GPUSAFE_DEBUG=lowering,collectives,convert-upstream GPUSAFE_STATISTICS=1 \
// RUN:   gpusafe-opt %s --gpusafe-lower-to-nvvm=chip=sm_90 -o %t.mlir 2>&1 | FileCheck %s

// CHECK: [lowering] gpu.module is lowered for sm_90
gpu.module @kernels {
  gpu.func @sum(%x: i32, %amount: i32, %out: memref<f32>) kernel {
    // CHECK: [lowering] {{.*}}:[[@LINE+1]]:{{[0-9]+}}): sequence for sm_90
    %shifted = gpusafe.shli %x, %amount : i32, i32
    // CHECK: [convert-upstream] the unit for sm_90 has 0 unstructured and 0 structured branches
    // CHECK: [collectives] {{.*}}:[[@LINE+2]]:{{[0-9]+}}): gpu.subgroup_reduce is uniform
    // CHECK: [collectives] {{.*}}:[[@LINE+1]]:{{[0-9]+}}): gpu.subgroup_reduce uses one instruction
    %count = gpu.subgroup_reduce add %shifted : (i32) -> i32
    %real = arith.sitofp %count : i32 to f32
    // CHECK: [collectives] {{.*}}:[[@LINE+1]]:{{[0-9]+}}): gpu.subgroup_reduce uses a clamped butterfly
    %sum = gpu.subgroup_reduce add %real : (f32) -> f32
    memref.store %sum, %out[] : memref<f32>
    gpu.return
  }
}
// CHECK: [convert-upstream] no new joins to protect
// CHECK: 2 {{.*}}Number of subgroup reductions expanded
