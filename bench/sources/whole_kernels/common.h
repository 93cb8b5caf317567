// The CUDA equivalents of the whole-kernel benchmark have the parameters, the
// launch and the algorithm of their MLIR kernels. Static sizes are read from
// the descriptors, as dynamic ones are.

#pragma once

#include "../cuda_references/memref.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(threadCount)                                                    \
  extern "C" __global__ void __launch_bounds__(threadCount)

inline __device__ int64_t getGlobalIdX() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

inline __device__ int64_t getGlobalIdY() {
  return int64_t{blockIdx.y} * blockDim.y + threadIdx.y;
}
