// examples/ragged_row_sum.mlir in plain CUDA, which has no gpu.all_reduce and
// no way to let one sum be reassociated.

#include "memref.h"

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / 32;

extern "C" __global__ void __launch_bounds__(kThreads)
    ragged_row_sum(MEMREF_1D(const float, values),
                   MEMREF_1D(const int64_t, offsets), MEMREF_1D(float, sums)) {
  __shared__ float warpSums[kWarps];
  int64_t row = blockIdx.x, end = offsets[row + 1];
  float sum = 0;
  for (int64_t i = offsets[row] + threadIdx.x; i < end; i += kThreads)
    sum += values[i];

  for (int offset = 1; offset < 32; offset *= 2)
    sum += __shfl_xor_sync(~0u, sum, offset);
  if (threadIdx.x % 32 == 0)
    warpSums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kWarps; ++warp)
      sum += warpSums[warp];
    sums[row] = sum;
  }
}
