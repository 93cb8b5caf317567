// examples/warp_softmax.mlir in plain CUDA.

#include "memref.h"

extern "C" __global__ void __launch_bounds__(32)
    warp_softmax(MEMREF_2D(const float, input), MEMREF_2D(float, output)) {
  const float *x = input + blockIdx.x * inputStride;
  float *y = output + blockIdx.x * outputStride;

  float largest = -INFINITY;
  for (int64_t column = threadIdx.x; column < inputColumns; column += 32)
    largest = fmaxf(largest, x[column]);
  for (int offset = 1; offset < 32; offset *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, offset));

  float sum = 0;
  for (int64_t column = threadIdx.x; column < inputColumns; column += 32) {
    float e = expf(x[column] - largest);
    y[column] = e;
    sum += e;
  }
  for (int offset = 1; offset < 32; offset *= 2)
    sum += __shfl_xor_sync(~0u, sum, offset);

  float scale = 1 / sum;
  for (int64_t column = threadIdx.x; column < inputColumns; column += 32)
    y[column] *= scale;
}
