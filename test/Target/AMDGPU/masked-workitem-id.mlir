// amdgpu_broadcast_removed: `thread & mask` is divergent if the mask is, so its broadcast stays.

// RUN: %python -c "import numpy; numpy.save(r'%t.npy', numpy.arange(256, dtype='int32') %% 2 * 3)"
// DEFINE: %{compare} = gpusafe run %s --grid 1 %t.npy --against %t.ll
// RUN: gpusafe compile %s --target gfx942 --emit llvm -o %t.ll && %{compare} --subgroup-size 64
// RUN: llc < %t.ll | FileCheck %s
// RUN: gpusafe compile %s --target gfx1100 --emit llvm -o %t.ll && %{compare} --subgroup-size 32
// RUN: gpusafe compile %s --target gfx942 -O0 --emit llvm | llc | FileCheck %s

// CHECK: v_readlane_b32 s{{[0-9]+}}, v{{[0-9]+}}, 3

gpu.module @kernels {
  gpu.func @broadcast_masked_index(%buffer: memref<256xi32>) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %amount = arith.constant 6 : i32
    %source_lane = arith.constant 3 : i32
    %thread_index = gpu.thread_id x
    %thread = arith.index_castui %thread_index : index to i32
    %input = memref.load %buffer[%thread_index] : memref<256xi32>
    %mask = arith.shli %input, %amount : i32
    %masked = arith.andi %thread, %mask : i32
    %result = gpu.subgroup_broadcast %masked, specific_lane %source_lane : i32
    memref.store %result, %buffer[%thread_index] : memref<256xi32>
    gpu.return
  }
}
