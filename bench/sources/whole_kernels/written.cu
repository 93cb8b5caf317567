// test/Inputs/kernels in plain CUDA.

#include "common.h"

constexpr int blockSize = 256, warpCount = blockSize / 32;

/// Implements gpu.all_reduce: shuffles in each warp, then across the warps.
template <typename Combine>
static __device__ float reduceBlock(float value, Combine combine) {
  __shared__ float partials[warpCount];
  for (int offset = 1; offset < 32; offset *= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, offset));
  if (threadIdx.x % 32 == 0)
    partials[threadIdx.x / 32] = value;
  __syncthreads();
  value = partials[threadIdx.x % warpCount];
  for (int offset = 1; offset < warpCount; offset *= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, offset));
  return value;
}

/// Each kernel calls this once, so no barrier is needed before a reuse.
static __device__ float sumBlock(float value) {
  return reduceBlock(value, [](float lhs, float rhs) { return lhs + rhs; });
}

static __device__ float sumByTree(float value, float *shared) {
  shared[threadIdx.x] = value;
  __syncthreads();
  for (unsigned stride = blockSize / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride)
      shared[threadIdx.x] += shared[threadIdx.x + stride];
    __syncthreads();
  }
  return shared[0];
}

KERNEL(256)
add_f32(MEMREF_1D(float, a), MEMREF_1D(float, b), MEMREF_1D(float, out)) {
  int64_t i = getGlobalIdX();
  if (i < outSize)
    out[i] = a[i] + b[i];
}

KERNEL(256) all_reduce_sum(MEMREF_1D(float, x), MEMREF_1D(float, out)) {
  int64_t i = getGlobalIdX();
  float total = sumBlock(i < xSize ? x[i] : 0);
  if (threadIdx.x == 0)
    atomicAdd(out, total);
}

KERNEL(256) atomic_sum(MEMREF_1D(float, x), MEMREF_1D(float, out)) {
  int64_t i = getGlobalIdX();
  if (i < xSize)
    atomicAdd(out, x[i]);
}

KERNEL(256)
bias_relu_f16(MEMREF_1D(half, x), MEMREF_1D(half, bias), MEMREF_1D(half, out)) {
  int64_t i = getGlobalIdX();
  if (i < outSize)
    out[i] = __hmax(x[i] + bias[uint64_t(i) % biasSize], half(0));
}

KERNEL(256) block_scan(MEMREF_1D(int, x), MEMREF_1D(int, out)) {
  __shared__ int shared[blockSize];
  int64_t i = getGlobalIdX();
  shared[threadIdx.x] = i < xSize ? x[i] : 0;
  __syncthreads();
  for (unsigned offset = 1; offset < blockSize; offset *= 2) {
    int addend = threadIdx.x >= offset ? shared[threadIdx.x - offset] : 0;
    __syncthreads();
    shared[threadIdx.x] += addend;
    __syncthreads();
  }
  if (i < xSize)
    out[i] = shared[threadIdx.x];
}

KERNEL(256)
dequantize_i8(MEMREF_1D(int8_t, q), MEMREF_1D(half, scales),
              MEMREF_1D(half, out), uint64_t groupSize) {
  int64_t i = getGlobalIdX();
  if (i < outSize)
    out[i] = __short2half_rn(q[i]) * scales[i / groupSize];
}

KERNEL(256) histogram(MEMREF_1D(uint8_t, x), MEMREF_1D(int, bins)) {
  int64_t step = int64_t{gridDim.x} * blockSize;
  for (int64_t i = getGlobalIdX(); i < xSize; i += step)
    atomicAdd(&bins[x[i]], 1);
}

KERNEL(256) layer_norm_tree(MEMREF_2D(float, x), MEMREF_2D(float, out)) {
  __shared__ float shared[blockSize];
  const float *row = x + blockIdx.x * xStride;
  float sum = 0, squares = 0;
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    sum += row[j];
  float mean = sumByTree(sum, shared) / int(xColumns);
  __syncthreads();
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    squares += (row[j] - mean) * (row[j] - mean);
  float scale = rsqrtf(sumByTree(squares, shared) / int(xColumns) + 1e-5f);
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    out[blockIdx.x * outStride + j] = (row[j] - mean) * scale;
}

KERNEL(256)
matmul_linalg(MEMREF_2D(float, a), MEMREF_2D(float, b), MEMREF_2D(float, c)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < cRows && j < cColumns)
    for (int64_t k = 0; k < aColumns; ++k)
      c[i * cStride + j] += a[i * aStride + k] * b[k * bStride + j];
}

KERNEL(256)
matvec_f16(MEMREF_2D(half, x), MEMREF_1D(half, v), MEMREF_1D(float, out)) {
  float sum = 0;
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    sum += float(x[blockIdx.x * xStride + j]) * float(v[j]);
  sum = sumBlock(sum);
  if (threadIdx.x == 0)
    out[blockIdx.x] = sum;
}

KERNEL(256)
rms_norm_f16(MEMREF_2D(half, x), MEMREF_1D(half, weight),
             MEMREF_2D(half, out)) {
  const half *row = x + blockIdx.x * xStride;
  float squares = 0;
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    squares += float(row[j]) * float(row[j]);
  float scale = rsqrtf(sumBlock(squares) / int(xColumns) + 1e-5f);
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    out[blockIdx.x * outStride + j] = half(float(row[j]) * scale) * weight[j];
}

KERNEL(256) row_sum_linalg(MEMREF_2D(float, x), MEMREF_1D(float, out)) {
  int64_t i = getGlobalIdX();
  if (i < outSize)
    for (int64_t j = 0; j < xColumns; ++j)
      out[i] += x[i * xStride + j];
}

KERNEL(256) softmax_rows(MEMREF_2D(float, x), MEMREF_2D(float, out)) {
  const float *row = x + blockIdx.x * xStride;
  float maximum = -INFINITY, sum = 0;
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    maximum = fmaxf(maximum, row[j]);
  maximum = reduceBlock(maximum,
                        [](float lhs, float rhs) { return fmaxf(lhs, rhs); });
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    sum += __expf(row[j] - maximum);
  float scale = 1 / sumBlock(sum);
  for (int64_t j = threadIdx.x; j < xColumns; j += blockSize)
    out[blockIdx.x * outStride + j] = __expf(row[j] - maximum) * scale;
}

KERNEL(256) tree_sum(MEMREF_1D(float, x), MEMREF_1D(float, out)) {
  __shared__ float shared[blockSize];
  int64_t i = getGlobalIdX();
  float total = sumByTree(i < xSize ? x[i] : 0, shared);
  if (threadIdx.x == 0)
    out[blockIdx.x] = total;
}
