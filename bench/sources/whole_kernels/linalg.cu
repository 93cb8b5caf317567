// The kernels that stock passes generate from bench/sources/linalg, in plain
// CUDA. The parameters are in the order in which outlining finds their uses.

#include "common.h"

KERNEL(1)
add_2d_f32_kernel(MEMREF_2D(float, a), MEMREF_2D(float, b),
                  MEMREF_2D(float, out)) {
  int64_t i = blockIdx.x, j = blockIdx.y;
  out[i * outStride + j] = a[i * aStride + j] + b[i * bStride + j];
}

KERNEL(256)
batch_matmul_f16_kernel(MEMREF_3D(half, a), MEMREF_3D(half, b),
                        MEMREF_3D(float, out)) {
  int64_t n = blockIdx.z, i = getGlobalIdY(), j = getGlobalIdX();
  if (i < outSize1 && j < outSize2)
    for (int64_t k = 0; k < aSize2; ++k)
      out[n * outStride0 + i * outStride1 + j] +=
          float(a[n * aStride0 + i * aStride1 + k]) *
          float(b[n * bStride0 + k * bStride1 + j]);
}

KERNEL(1024)
batch_norm_f32_kernel(MEMREF_3D(float, x), MEMREF_1D(float, scales),
                      MEMREF_1D(float, offsets), MEMREF_3D(float, out)) {
  int64_t n = blockIdx.x, c = blockIdx.y, p = threadIdx.x;
  out[n * outStride0 + c * outStride1 + p] =
      x[n * xStride0 + c * xStride1 + p] * scales[c] + offsets[c];
}

KERNEL(256)
bias_add_bf16_kernel(MEMREF_2D(nv_bfloat16, x), MEMREF_1D(nv_bfloat16, bias),
                     MEMREF_2D(nv_bfloat16, out)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < xRows && j < xColumns)
    out[i * outStride + j] = x[i * xStride + j] + bias[j];
}

KERNEL(256) broadcast_f16_kernel(MEMREF_1D(half, x), MEMREF_2D(half, out)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < outRows && j < outColumns)
    out[i * outStride + j] = x[j];
}

KERNEL(256) cast_f32_f16_kernel(MEMREF_1D(float, x), MEMREF_1D(half, out)) {
  int64_t i = getGlobalIdX();
  if (i < xSize)
    out[i] = half(x[i]);
}

KERNEL(1024) clamp_i32_kernel(MEMREF_2D(int, x), MEMREF_2D(int, out)) {
  int64_t i = blockIdx.x, j = threadIdx.x;
  out[i * outStride + j] = min(max(x[i * xStride + j], -50), 50);
}

KERNEL(256) column_sum_f32_kernel(MEMREF_2D(float, x), MEMREF_1D(float, out)) {
  int64_t j = getGlobalIdX();
  if (j < xColumns)
    for (int64_t i = 0; i < xRows; ++i)
      out[j] += x[i * xStride + j];
}

KERNEL(256)
conv_2d_f32_kernel(MEMREF_2D(float, out), MEMREF_2D(float, x),
                   MEMREF_2D(float, filter)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < outRows && j < outColumns)
    for (int y = 0; y < 3; ++y)
      for (int z = 0; z < 3; ++z)
        out[i * outStride + j] +=
            x[(i + y) * xStride + j + z] * filter[y * 3 + z];
}

KERNEL(1024)
conv_nhwc_f32_kernel(MEMREF_4D(float, x), MEMREF_4D(float, filter),
                     MEMREF_4D(float, out)) {
  int64_t n = blockIdx.x, h = blockIdx.y, w = blockIdx.z, f = threadIdx.x;
  float &sum = out[n * outStride0 + h * outStride1 + w * outStride2 + f];
  for (int y = 0; y < 3; ++y)
    for (int z = 0; z < 3; ++z)
      for (int64_t c = 0; c < xSize3; ++c)
        sum += x[n * xStride0 + (h + y) * xStride1 + (w + z) * xStride2 + c] *
               filter[y * filterStride0 + z * filterStride1 +
                      c * filterStride2 + f];
}

KERNEL(256) fill_f32_kernel(MEMREF_2D(float, out), float value) {
  int64_t i = getGlobalIdX(), j = getGlobalIdY();
  if (i < outRows && j < outColumns)
    out[i * outStride + j] = value;
}

KERNEL(1024)
gather_rows_f32_kernel(MEMREF_1D(int, indices), MEMREF_2D(float, table),
                       MEMREF_2D(float, out)) {
  int64_t i = blockIdx.x, j = threadIdx.x;
  out[i * outStride + j] = table[indices[i] * tableStride + j];
}

KERNEL(256) gelu_f32_kernel(MEMREF_2D(float, x), MEMREF_2D(float, out)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < xRows && j < xColumns) {
    float value = x[i * xStride + j];
    out[i * outStride + j] = value * 0.5f * (erff(value * 0.707106781f) + 1);
  }
}

KERNEL(256)
matmul_f32_kernel(MEMREF_2D(float, a), MEMREF_2D(float, b),
                  MEMREF_2D(float, out)) {
  int64_t i = getGlobalIdX(), j = getGlobalIdY();
  if (i < aRows && j < bColumns)
    for (int64_t k = 0; k < aColumns; ++k)
      out[i * outStride + j] += a[i * aStride + k] * b[k * bStride + j];
}

KERNEL(1024)
matmul_i8_kernel(MEMREF_2D(int8_t, a), MEMREF_2D(int8_t, b),
                 MEMREF_2D(int, out)) {
  int64_t i = blockIdx.x, j = threadIdx.x;
  for (int64_t k = 0; k < aColumns; ++k)
    out[i * outStride + j] += a[i * aStride + k] * b[k * bStride + j];
}

KERNEL(64)
matvec_f32_kernel(MEMREF_2D(float, a), MEMREF_1D(float, out),
                  MEMREF_1D(float, v)) {
  int64_t i = getGlobalIdX();
  if (i < aRows)
    for (int64_t j = 0; j < aColumns; ++j)
      out[i] += a[i * aStride + j] * v[j];
}

KERNEL(256)
max_i8_kernel(MEMREF_1D(int8_t, a), MEMREF_1D(int8_t, b),
              MEMREF_1D(int8_t, out)) {
  int64_t i = getGlobalIdX();
  if (i < aSize)
    out[i] = max(a[i], b[i]);
}

KERNEL(1) max_pool_f32_kernel(MEMREF_4D(float, x), MEMREF_4D(float, out)) {
  int64_t n = blockIdx.x, h = blockIdx.y, w = blockIdx.z;
  float *maxima = out + n * outStride0 + h * outStride1 + w * outStride2;
  for (int64_t c = 0; c < outSize3; ++c)
    for (int y = 0; y < 2; ++y)
      for (int z = 0; z < 2; ++z)
        maxima[c] = fmaxf(maxima[c], x[n * xStride0 + (2 * h + y) * xStride1 +
                                       (2 * w + z) * xStride2 + c]);
}

KERNEL(256)
mul_3d_f16_kernel(MEMREF_3D(half, a), MEMREF_3D(half, b),
                  MEMREF_3D(half, out)) {
  int64_t n = blockIdx.z, i = getGlobalIdY(), j = getGlobalIdX();
  if (i < aSize1 && j < aSize2)
    out[n * outStride0 + i * outStride1 + j] =
        a[n * aStride0 + i * aStride1 + j] * b[n * bStride0 + i * bStride1 + j];
}

KERNEL(256) pad_f32_kernel(MEMREF_2D(float, out), MEMREF_2D(float, x)) {
  int64_t i = getGlobalIdY(), j = getGlobalIdX();
  if (i < outRows && j < outColumns) {
    bool isInterior = i > 0 && i <= xRows && j > 0 && j <= xColumns;
    out[i * outStride + j] = isInterior ? x[(i - 1) * xStride + j - 1] : 0;
  }
}

KERNEL(256)
quantize_i8_kernel(MEMREF_2D(float, x), float scale, MEMREF_2D(int8_t, out)) {
  int64_t i = getGlobalIdX(), j = getGlobalIdY();
  if (i < xRows && j < xColumns)
    out[i * outStride + j] =
        rintf(fminf(fmaxf(x[i * xStride + j] * scale, -127), 127));
}

KERNEL(1) relu_4d_f32_kernel(MEMREF_4D(float, x), MEMREF_4D(float, out)) {
  int64_t n = blockIdx.x, c = blockIdx.y, h = blockIdx.z;
  for (int64_t w = 0; w < xSize3; ++w)
    out[n * outStride0 + c * outStride1 + h * outStride2 + w] =
        fmaxf(x[n * xStride0 + c * xStride1 + h * xStride2 + w], 0);
}

KERNEL(128) row_max_f32_kernel(MEMREF_2D(float, x), MEMREF_1D(float, out)) {
  int64_t i = getGlobalIdX();
  if (i < xRows)
    for (int64_t j = 0; j < xColumns; ++j)
      out[i] = fmaxf(out[i], x[i * xStride + j]);
}

KERNEL(256)
saxpy_f32_kernel(MEMREF_1D(float, x), MEMREF_1D(float, y), float alpha) {
  int64_t i = getGlobalIdX();
  if (i < xSize)
    y[i] += alpha * x[i];
}

KERNEL(1)
scale_rows_f32_kernel(int64_t step, int64_t start, MEMREF_2D(float, x),
                      MEMREF_1D(float, scales), MEMREF_2D(float, out)) {
  int64_t i = blockIdx.x * step + start, j = blockIdx.y * step + start;
  out[i * outStride + j] = x[i * xStride + j] * scales[i];
}

KERNEL(256)
softmax_divide_f32_kernel(MEMREF_2D(float, x), MEMREF_1D(float, maxima),
                          MEMREF_1D(float, sums), MEMREF_2D(float, out)) {
  int64_t i = blockIdx.y, j = getGlobalIdX();
  if (j < xColumns)
    out[i * outStride + j] = expf(x[i * xStride + j] - maxima[i]) / sums[i];
}

KERNEL(1)
softmax_sum_f32_kernel(MEMREF_2D(float, x), MEMREF_1D(float, maxima),
                       MEMREF_1D(float, out)) {
  int64_t i = blockIdx.x;
  for (int64_t j = 0; j < xColumns; ++j)
    out[i] += expf(x[i * xStride + j] - maxima[i]);
}

KERNEL(128)
sub_f64_kernel(int64_t blockStep, int64_t blockStart, int64_t threadStep,
               int64_t threadStart, int64_t count, MEMREF_1D(double, a),
               MEMREF_1D(double, b), MEMREF_1D(double, out)) {
  int64_t i = blockIdx.x * blockStep + blockStart + threadIdx.x * threadStep +
              threadStart;
  if (i < count)
    out[i] = a[i] - b[i];
}

KERNEL(1024) swap_heads_f16_kernel(MEMREF_3D(half, x), MEMREF_3D(half, out)) {
  int64_t h = blockIdx.x, t = blockIdx.y, f = threadIdx.x;
  out[h * outStride0 + t * outStride1 + f] = x[t * xStride0 + h * xStride1 + f];
}

KERNEL(1) total_i32_kernel(MEMREF_2D(int, x), MEMREF_1D(int, out)) {
  for (int64_t j = 0; j < xColumns; ++j)
    *out += x[j];
}

KERNEL(256) transpose_f32_kernel(MEMREF_2D(float, x), MEMREF_2D(float, out)) {
  int64_t j = getGlobalIdX(), i = getGlobalIdY();
  if (i < xRows && j < xColumns)
    out[j * outStride + i] = x[i * xStride + j];
}
