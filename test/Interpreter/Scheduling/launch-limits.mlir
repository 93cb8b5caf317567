// With --target, a launch must respect the limits of that chip.

// DEFINE: %{run} = gpusafe run %s --kernel
// DEFINE: %{check} = 2>&1 | FileCheck %s --check-prefix

// RUN: %{run} empty --grid 1 --block 1,1,65
// RUN: %{run} empty --grid 1 --block 1,1,65 --target gfx942
// RUN: not %{run} empty --grid 1 --block 1,1,65 --target sm_80 %{check} BLOCK
// BLOCK: error: the block size (1, 1, 65) exceeds the limit of sm_80, (1024, 1024, 64)
// RUN: not %{run} empty --grid 1,65536 --block 1 --target sm_80 %{check} GRID
// GRID: error: the grid size (1, 65536, 1) exceeds the limit of sm_80, (2147483647, 65535, 65535)
// RUN: %{run} empty --grid 1 --block 1 --target gfx1100 --subgroup-size 64
// RUN: not %{run} empty --grid 1 --block 1 --target gfx942 --subgroup-size 32 %{check} SUBGROUP
// SUBGROUP: error: a subgroup of gfx942 has 64 lanes, not 32
// RUN: %{run} tile --grid 1 --block 1 --target sm_86 --shared-bytes 100352
// RUN: not %{run} tile --grid 1 --block 1 --target sm_86 --shared-bytes 100353 %{check} MEMORY
// MEMORY: error: 101377 bytes of workgroup memory exceed the limit of sm_86, 101376
// RUN: %{run} clustered --grid 2 --block 1 --target sm_90 | FileCheck %s --check-prefix IDS
// IDS:      cluster 0 of 1, block 0 of 2
// IDS-NEXT: cluster 0 of 1, block 1 of 2
// RUN: not %{run} clustered --grid 2 --block 1 --target sm_89 %{check} CLUSTER
// CLUSTER: error: sm_89 has no clusters, but the cluster size is (2, 1, 1)

gpu.module @kernels {
  gpu.func @empty() kernel {
    gpu.return
  }
  gpu.func @tile() workgroup(%tile: memref<256xf32, 3>) kernel {
    gpu.return
  }
  gpu.func @clustered() kernel attributes {nvvm.cluster_dim = array<i32: 2, 1, 1>} {
    nvvm.griddepcontrol wait
    nvvm.setmaxregister decrease 40
    nvvm.cluster.arrive {aligned}
    %cluster = gpu.cluster_id x
    %num_clusters = gpu.cluster_dim x
    %block = gpu.cluster_block_id x
    %size = gpu.cluster_dim_blocks x
    gpu.printf "cluster %ld of %ld, block %ld of %ld\n", %cluster, %num_clusters, %block, %size : index, index, index, index
    nvvm.cluster.wait {aligned}
    gpu.return
  }
}
