// CUDA as clang compiles it, with and without optimisation.

// RUN: %python %S/Inputs/emit_cuda.py %s -O0 -g > %t.O0.ll
// RUN: %python %S/Inputs/emit_cuda.py %s > %t.ll
// RUN: %launch %t.O0.ll --grid 1 --block 4 --kernel reverse --shared-bytes 16 \
// RUN:   int32[4]=iota int32=10,100 --against %t.ll | FileCheck %s
// CHECK-NOT: error
// CHECK: the first is 130, 0.5
// CHECK: array: 130 120 110 100;

// RUN: %launch %t.O0.ll --grid 1 --block 4 --kernel reverse int32[4] \
// RUN:   int32=1,1 | FileCheck %s --check-prefix NONE
// NONE: cuda.cu:{{.*}} of dynamic workgroup memory (see --shared-bytes)

// RUN: %launch %t.ll --grid 1 --block 32 --kernel halves float16[32]=iota 40 \
// RUN:   --against %t.O0.ll | FileCheck %s --check-prefix HALVES
// HALVES-NOT: error
// HALVES: array: 1.5 0.5 3.5 2.5 {{.*}} 31.5 30.5;
// RUN: %launch %t.ll --grid 1 --block 32 --kernel halves float16[32] 30 \
// RUN:   | FileCheck %s --check-prefix ASSERT
// ASSERT: error: assertion failed: threadIdx.x < size

// RUN: %launch %t.ll --grid 1 --block 4 --kernel scoped int32[10]=iota \
// RUN:   float32[1] --against %t.O0.ll | FileCheck %s --check-prefix SCOPED
// SCOPED-NOT: error
// SCOPED: array: 6 -3 2 0 15 1 3 2 12 2;
// SCOPED: array: 2.0;

#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

struct Line {
  int slope, base;
};

__global__ void reverse(int *data, Line line) {
  extern __shared__ int buffer[];
  // Each thread has its own copy of a parameter.
  line.base += line.slope * data[threadIdx.x];
  buffer[threadIdx.x] = line.base;
  __syncthreads();
  data[threadIdx.x] = buffer[blockDim.x - 1 - threadIdx.x];
  if (threadIdx.x == 0)
    printf("the %s is %d, %g\n", "first", data[0], 0.5);
}

__global__ void halves(__half *data, unsigned size) {
  assert(threadIdx.x < size);
  __half sum = __hadd(data[threadIdx.x], __float2half(0.5f));
  __half2 packed = __hmul2(__half2half2(sum), __float2half2_rn(1));
  // Each half of the warp waits at its own call.
  if (threadIdx.x < 16)
    __syncwarp();
  else
    __syncwarp();
  data[threadIdx.x] = __shfl_xor_sync(~0U, __high2half(packed), 1);
}

__global__ void scoped(int *buffer, float *sum) {
  int id = threadIdx.x;
  auto *counters = reinterpret_cast<unsigned *>(buffer);
  atomicAdd_block(buffer, id);
  atomicMin_block(buffer + 1, -id);
  atomicMax_system(buffer + 2, -id);
  atomicAnd_block(buffer + 3, ~id);
  atomicOr_system(buffer + 4, 1 << id);
  atomicXor_block(buffer + 5, id + 1);
  atomicInc_block(counters + 6, 6);
  atomicDec_system(counters + 7, 5);
  atomicCAS_block(buffer + 8, 8, 12);
  atomicExch_block(buffer + 9, 2);
  atomicAdd_block(sum, 0.5f);
}
