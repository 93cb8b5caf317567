// Loops of gpu.shuffle become `redux` or DPP, and floats keep their bits.

// RUN: rm -rf %t && mkdir %t
// RUN: %python -c "import numpy as np; x = np.random.default_rng(1).standard_normal(128); \
// RUN:   np.save('%t/float.npy', x.astype('f4')); np.save('%t/int.npy', (x * 999).astype('i2'))"

// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --check-prefix PTX
// PTX-LABEL: .entry descending_sum
// PTX-NOT: redux
// PTX-LABEL: .entry minimum
// PTX-NOT: shfl
// PTX: redux.sync.min.s32
// PTX-NOT: shfl

// RUN: gpusafe compile %s --target sm_75 | not grep redux

// RUN: gpusafe compile %s --target gfx942 | FileCheck %s --check-prefix GCN
// GCN-LABEL: descending_sum:
// GCN: v_add_f32_dpp {{.*}} row_ror:8
// GCN-LABEL: ascending_sum:
// GCN-NOT: ds_bpermute
// GCN: row_bcast:31
// GCN-NOT: ds_bpermute
// GCN-LABEL: minimum:

// DEFINE: %{options} =
// DEFINE: %{run} = gpusafe run %s --grid 1 --against-compiled %{options} --kernel
// DEFINE: %{run-all} = %{run} descending_sum %t/float.npy && %{run} ascending_sum %t/float.npy \
// DEFINE:   && %{run} minimum %t/int.npy
// REDEFINE: %{options} = --target sm_90
// RUN: %{run-all}
// REDEFINE: %{options} = --target gfx942
// RUN: %{run-all}
// REDEFINE: %{options} = --target gfx1100
// RUN: %{run-all}
// RUN: sed 's/gpu.module @m/& [#rocdl.target<chip = "gfx1100", features = "+wavefrontsize64">]/' %s > %t/wave64.mlir
// RUN: gpusafe run %t/wave64.mlir --grid 1 --against-compiled --target gfx1100 --subgroup-size 64 \
// RUN:   --kernel ascending_sum %t/float.npy

gpu.module @m {
  gpu.func @descending_sum(%x: memref<128xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %thread = gpu.thread_id x
    %size = gpu.subgroup_size : index
    %width = arith.index_cast %size : index to i32
    %half = arith.shrui %width, %c1 : i32
    %value = memref.load %x[%thread] : memref<128xf32>
    %result:2 = scf.while (%offset = %half, %sum = %value) : (i32, f32) -> (i32, f32) {
      %continues = arith.cmpi sgt, %offset, %c0 : i32
      scf.condition(%continues) %offset, %sum : i32, f32
    } do {
    ^bb0(%offset: i32, %sum: f32):
      %other, %valid = gpu.shuffle xor %sum, %offset, %width : f32
      %next_sum = arith.addf %sum, %other : f32
      %next_offset = arith.shrui %offset, %c1 : i32
      scf.yield %next_offset, %next_sum : i32, f32
    }
    memref.store %result#1, %x[%thread] : memref<128xf32>
    gpu.return
  }

  gpu.func @ascending_sum(%x: memref<128xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : i32
    %thread = gpu.thread_id x
    %size = gpu.subgroup_size : index
    %width = arith.index_cast %size : index to i32
    %value = memref.load %x[%thread] : memref<128xf32>
    %result:2 = scf.while (%offset = %c1, %sum = %value) : (i32, f32) -> (i32, f32) {
      %other, %valid = gpu.shuffle xor %sum, %offset, %width : f32
      %next_sum = arith.addf %other, %sum : f32
      %next_offset = arith.addi %offset, %offset : i32
      %continues = arith.cmpi ult, %next_offset, %width : i32
      scf.condition(%continues) %next_offset, %next_sum : i32, f32
    } do {
    ^bb0(%offset: i32, %sum: f32):
      scf.yield %offset, %sum : i32, f32
    }
    memref.store %result#1, %x[%thread] : memref<128xf32>
    gpu.return
  }

  // On a wave of 64, this reduces each half.
  gpu.func @minimum(%x: memref<128xi16>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c5 = arith.constant 5 : i32
    %c16 = arith.constant 16 : i32
    %thread = gpu.thread_id x
    %size = gpu.subgroup_size : index
    %width = arith.index_cast %size : index to i32
    %value = memref.load %x[%thread] : memref<128xi16>
    %result = scf.for %step = %c0 to %c5 step %c1 iter_args(%minimum = %value) -> i16 : i32 {
      %offset = arith.shrui %c16, %step : i32
      %other, %valid = gpu.shuffle xor %minimum, %offset, %width : i16
      %next = arith.minsi %minimum, %other : i16
      scf.yield %next : i16
    }
    memref.store %result, %x[%thread] : memref<128xi16>
    gpu.return
  }
}
