// Clusters, their barrier, and distributed shared memory.

// RUN: %python %S/../Inputs/emit_cuda.py %s -gline-tables-only > %t.ll
// DEFINE: %{run} = %launch %t.ll --cluster 2 --kernel

__device__ void arrive() {
  asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
}
__device__ void wait() {
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}
__device__ int *mapToRank(int *address, unsigned rank) {
  return static_cast<int *>(__nvvm_mapa(address, rank));
}

// The digits are the cluster's x and the block's y and x in its cluster, then
// the rank, the size of a cluster and the number of clusters along x.
// RUN: %launch %t.ll --kernel registers --cluster 2,2 --grid 4,2 --block 1 int32[8] \
// RUN:   | FileCheck %s --check-prefix REGISTERS --implicit-check-not error
// REGISTERS: array: 42 1142 100042 101142 10242 11342 110242 111342;
// RUN: %launch %t.ll --kernel registers --cluster 2,2 --grid 3,2 --block 1 int32[8] \
// RUN:   | FileCheck %s --check-prefix INDIVISIBLE
// INDIVISIBLE: error: the grid size (3, 2, 1) is not a multiple of the cluster size (2, 2, 1)
extern "C" __global__ void registers(int *out) {
  out[blockIdx.y * 4 + blockIdx.x] =
      100000 * __nvvm_read_ptx_sreg_clusterid_x() +
      10000 * __nvvm_read_ptx_sreg_cluster_ctaid_y() +
      1000 * __nvvm_read_ptx_sreg_cluster_ctaid_x() +
      100 * __nvvm_read_ptx_sreg_cluster_ctarank() +
      10 * __nvvm_read_ptx_sreg_cluster_nctarank() +
      __nvvm_read_ptx_sreg_nclusterid_x();
}

enum Variant { Valid, Relaxed, Fenced, EarlyExit };

// DEFINE: %{exchange} = %{run} exchange --grid 4 --block 64 int32[4]
// RUN: %{exchange} 0 | FileCheck %s --check-prefix EXCHANGE --implicit-check-not error
// RUN: %{exchange} 2 | FileCheck %s --check-prefix EXCHANGE --implicit-check-not error
// EXCHANGE: array: 163 63 363 263;
// RUN: %{exchange} 1 | FileCheck %s --check-prefix RELAXED
// RELAXED: [race]
// RUN: %{exchange} 3 | FileCheck %s --check-prefix EXITED
// EXITED: error: {{.*}}exited
extern "C" __global__ void exchange(int *out, Variant variant) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  if (variant == Fenced)
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
  if (variant == Relaxed || variant == Fenced)
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  else
    arrive();
  wait();
  if (threadIdx.x == 0)
    out[blockIdx.x] = *mapToRank(&tile[63], blockIdx.x % 2 ^ 1);
  if (variant == EarlyExit)
    return;
  arrive();
  wait();
}

// The digits are the owner's rank, and whether the address is in the block's
// and in the cluster's shared memory.
// RUN: %{run} queries --grid 2 --block 1 int32[2] \
// RUN:   | FileCheck %s --check-prefix QUERIES --implicit-check-not error
// QUERIES: array: 101 111;
extern "C" __global__ void queries(int *out) {
  __shared__ int value;
  int *address = mapToRank(&value, 1);
  out[blockIdx.x] = 100 * __nvvm_getctarank(address) +
                    10 * __nvvm_isspacep_shared(address) +
                    __nvvm_isspacep_shared_cluster(address);
}

// The barrier does not wait for threads that have exited.
// RUN: %{run} partial --grid 2 --block 64 0 \
// RUN:   | FileCheck %s --check-prefix PARTIAL --implicit-check-not error
// PARTIAL: exit 0
// RUN: %{run} partial --grid 2 --block 64 1 | FileCheck %s --check-prefix DEADLOCK
// DEADLOCK: error: deadlock: threads wait at {{.*}} for the cluster barrier, which lacks 24 threads of block (1, 0, 0) [deadlock]
// DEADLOCK: note: threads 0-63 of block (0, 0, 0) wait here for the cluster barrier
// DEADLOCK: note: threads 40-63 of block (1, 0, 0) wait here for the other threads of the workgroup
extern "C" __global__ void partial(int waitsInBlock) {
  if (blockIdx.x == 1 && threadIdx.x >= 40) {
    if (waitsInBlock)
      __syncthreads();
    return;
  }
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// RUN: %{run} twice --grid 2 --block 32 | FileCheck %s --check-prefix TWICE
// TWICE: error: a thread arrives at the cluster barrier again before the barrier has completed
extern "C" __global__ void twice() {
  arrive();
  arrive();
  wait();
}
