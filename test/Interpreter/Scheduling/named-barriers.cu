// PTX's barriers with an ID and a thread count.

// RUN: %python %S/../Inputs/emit_cuda.py %s -gline-tables-only > %t.ll
// DEFINE: %{run} = %launch %t.ll --grid 1 --kernel

__device__ void syncBarrier(int id, int count) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(count) : "memory");
}
__device__ void arriveAtBarrier(int id, int count) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(count) : "memory");
}

// RUN: %{run} pipeline --block 64 int32[1] 0 \
// RUN:   | FileCheck %s --check-prefix PIPELINE --implicit-check-not error
// PIPELINE: array: 45;
// An arrival does not order the accesses that follow it.
// RUN: %{run} pipeline --block 64 int32[1] 1 | FileCheck %s --check-prefix LATE
// LATE: [race]
extern "C" __global__ void pipeline(int *out, int writesLate) {
  __shared__ int slot;
  for (int i = 0; i < 10; ++i) {
    if (threadIdx.x < 32) {
      syncBarrier(1, 64);
      if (threadIdx.x == 0)
        *out += slot;
      arriveAtBarrier(2, 64);
    }
  }
  for (int i = 0; i < 10; ++i) {
    if (threadIdx.x >= 32) {
      if (threadIdx.x == 32)
        slot = i;
      arriveAtBarrier(1, 64);
      if (threadIdx.x == 32 && writesLate)
        slot = -1;
      syncBarrier(2, 64);
    }
  }
}

// RUN: %{run} range --block 64 0 32 3 32 \
// RUN:   | FileCheck %s --check-prefix VALID --implicit-check-not error
// VALID: exit 0
// RUN: %{run} range --block 64 1 33 3 32 | FileCheck %s --check-prefix PARTS
// PARTS: error: only some threads of warp 0 reach {{.*}}, but barrier 3 counts whole warps [partial-collective]
// PARTS: note: in block (0, 0, 0), threads 1-32
// RUN: %{run} range --block 64 0 64 3 48 | FileCheck %s --check-prefix COUNT
// COUNT: error: the thread count of {{.*}} is 48; expected a positive multiple of the warp size, 32 [undefined-behavior]
// RUN: %{run} range --block 64 0 64 16 64 | FileCheck %s --check-prefix ID
// ID: error: the barrier ID of {{.*}} is 16; expected 0 to 15 [undefined-behavior]
// RUN: %{run} range --block 64 0 32 3 64 | FileCheck %s --check-prefix SHORT
// SHORT: error: only some of the 64 required threads reach {{.*}} [partial-collective]
// SHORT: note: this is a deadlock: they wait for barrier 3, at which 32 of 64 threads have arrived
extern "C" __global__ void range(int first, int end, int id, int count) {
  if (threadIdx.x >= first && threadIdx.x < end)
    syncBarrier(id, count);
}

// RUN: %{run} perWarp --block 64 0 0 \
// RUN:   | FileCheck %s --check-prefix VALID --implicit-check-not error
// RUN: %{run} perWarp --block 64 1 0 | FileCheck %s --check-prefix CROSSED
// CROSSED: error: deadlock: threads wait at {{.*}} for barrier 1, at which 32 of 64 threads have arrived [deadlock]
// CROSSED: note: threads 0-31 of block (0, 0, 0) wait here for barrier 1,
// CROSSED: note: threads 32-63 of block (0, 0, 0) wait here for barrier 2,
// RUN: %{run} perWarp --block 64 0 -32 | FileCheck %s --check-prefix MISMATCH
// MISMATCH: error: the thread count of {{.*}} is 32; expected 64, with which other warps have arrived
extern "C" __global__ void perWarp(int idStep, int countStep) {
  int warp = threadIdx.x / 32;
  syncBarrier(1 + warp * idStep, 64 + warp * countStep);
}

// Each pair of warps counts the multiples of 3 among its own threads.
// RUN: %{run} reduce --block 128 int32[2] \
// RUN:   | FileCheck %s --check-prefix REDUCE --implicit-check-not error
// REDUCE: array: 22 21;
extern "C" __global__ void reduce(int *out) {
  int total, pair = threadIdx.x / 64;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0;"
               "bar.red.popc.u32 %0, %1, 64, p; }"
               : "=r"(total)
               : "r"(pair + 1), "r"(threadIdx.x % 3));
  if (threadIdx.x % 64 == 63)
    out[pair] = total;
}

// Cooperative groups synchronize a tile of two warps in reserved shared memory.
// RUN: %{run} reserved --block 1 int32=5 \
// RUN:   | FileCheck %s --check-prefix RESERVED --implicit-check-not error
// RESERVED: array: 0;
extern "C" __global__ void reserved(int *out) {
  asm volatile("{ .reg .b32 a; mov.b32 a, %%reserved_smem_offset_1;"
               "atom.shared.and.b32 %0, [a], 0; }"
               : "=r"(*out));
}

// An unaligned barrier pairs different instructions, and ignores the threads
// that have exited.
// RUN: %{run} unaligned --block 96 int32[2] \
// RUN:   | FileCheck %s --check-prefix UNALIGNED --implicit-check-not error
// UNALIGNED: array: 7 7;
extern "C" __global__ void unaligned(int *out) {
  if (threadIdx.x >= 40)
    return;
  if (threadIdx.x == 39) {
    out[0] = 7;
    asm volatile("barrier.sync 0; // producer" ::: "memory");
  } else {
    asm volatile("barrier.sync 0;" ::: "memory");
    if (threadIdx.x == 0)
      out[1] = out[0];
  }
}
