// --gpusafe-pack-blocks merges blocks that are one subgroup each.

// DEFINE: %{remarks} = gpusafe-opt --gpusafe-create-variants --remarks-filter=gpusafe-pack-blocks -o %t.out
// RUN: %{remarks} %s --gpusafe-pack-blocks=target=sm_90 2>&1 | FileCheck %s --check-prefix PACKED
// PACKED: 4 blocks of one subgroup share a block

// With 5 rows, three subgroups of the last block are idle. Each sum includes the size of the grid.
// RUN: %launch %s --grid 5 int32[5,32]=iota int32[5] --against-compiled --target sm_90 | FileCheck %s
// CHECK: 501 1525 2549 3573 4597;
// CHECK-NEXT: exit 0

// A block that is half a wave stays.
// RUN: %{remarks} %s --gpusafe-pack-blocks=target=gfx942 2>&1 | count 0

// Any function of the module may select that wave size.
// RUN: sed 's|// helper$|llvm.func @f() attributes {target_features = #llvm.target_features<["+wavefrontsize64"]>} { llvm.return }|' %s \
// RUN:   | %{remarks} --gpusafe-pack-blocks=target=gfx1100 2>&1 | count 0
// RUN: %{remarks} %s --gpusafe-pack-blocks=target=gfx1100 2>&1 | FileCheck %s --check-prefix PACKED

// RUN: sed 's|// barrier$|gpu.barrier|' %s | %{remarks} --gpusafe-pack-blocks=target=sm_90 2>&1 \
// RUN:   | FileCheck %s --check-prefix BARRIER
// BARRIER: 'gpu.barrier' at {{.*}} may depend on the block size

gpu.module @m {
  // helper
  gpu.func @row_sums(%x: memref<?x32xi32>, %out: memref<?xi32>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %row = gpu.block_id x
    %thread = gpu.thread_id x
    %value = memref.load %x[%row, %thread] : memref<?x32xi32>
    %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
    // barrier
    %is_first = arith.cmpi eq, %thread, %c0 : index
    scf.if %is_first {
      %row_count = gpu.grid_dim x
      %narrow = arith.index_cast %row_count : index to i32
      %result = arith.addi %sum, %narrow : i32
      memref.store %result, %out[%row] : memref<?xi32>
    }
    gpu.return
  }
}
