// examples/d3d9_lighting.mlir in plain CUDA.

#include "memref.h"

static __device__ float mul(float a, float b) {
  return a == 0 || b == 0 ? 0 : a * b;
}

static __device__ float4 add(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

static __device__ float4 sub(float4 a, float4 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w};
}

static __device__ float4 scale(float4 a, float factor) {
  return {mul(a.x, factor), mul(a.y, factor), mul(a.z, factor),
          mul(a.w, factor)};
}

static __device__ float dp3(float4 a, float4 b) {
  return mul(a.x, b.x) + mul(a.y, b.y) + mul(a.z, b.z);
}

static __device__ float dp4(float4 a, float4 b) {
  return dp3(a, b) + mul(a.w, b.w);
}

static __device__ float4 nrm(float4 a) {
  return scale(a, 1 / sqrtf(dp3(a, a)));
}

static __device__ float4 blendRow(const float4 *c, uchar4 bones, float4 weights,
                                  int row) {
  const float4 *rows = c + 16 + row;
  float4 sum = scale(rows[3 * bones.x], weights.x);
  sum = add(scale(rows[3 * bones.y], weights.y), sum);
  sum = add(scale(rows[3 * bones.z], weights.z), sum);
  return add(scale(rows[3 * bones.w], weights.w), sum);
}

static __device__ float4 shade(const float4 *c, float4 position,
                               float4 normal) {
  float4 ambient = c[7], diffuse = c[8], specular = c[9];
  float4 toLight = sub(c[4], position);
  float4 n = nrm(normal), l = nrm(toLight);
  float4 h = nrm(add(l, nrm(sub(c[5], position))));

  float nDotL = dp3(n, l);
  float shine = expf(mul(logf(fmaxf(dp3(n, h), 0.0f)), specular.w));
  float highlight = nDotL > 0 ? shine : 0;
  float squared = dp3(toLight, toLight);
  float intensity = 1 / dp3(c[6], {1, sqrtf(squared), squared, 0});

  float4 matte = scale(diffuse, fmaxf(nDotL, 0.0f));
  float4 lit = add(scale(specular, highlight), matte);
  float4 rgb = add(scale(lit, intensity), ambient);
  return {rgb.x, rgb.y, rgb.z, diffuse.w};
}

extern "C" __global__ void __launch_bounds__(64) d3d9_lighting(
    MEMREF_1D(const float4, c), MEMREF_1D(const float4, positions),
    MEMREF_1D(const float4, normals), MEMREF_1D(const uchar4, bones),
    MEMREF_1D(const float4, weights), MEMREF_1D(float4, clipPositions),
    MEMREF_1D(float4, colours)) {
  uint64_t vertex = uint64_t{blockIdx.x} * 64 + threadIdx.x;
  if (vertex >= uint64_t(positionsSize))
    return;
  float4 position = positions[vertex], normal = normals[vertex];
  float4 m0 = blendRow(c, bones[vertex], weights[vertex], 0);
  float4 m1 = blendRow(c, bones[vertex], weights[vertex], 1);
  float4 m2 = blendRow(c, bones[vertex], weights[vertex], 2);
  float4 p = {dp4(position, m0), dp4(position, m1), dp4(position, m2), 1};
  float4 n = {dp3(normal, m0), dp3(normal, m1), dp3(normal, m2), 0};

  float4 clip = {dp4(p, c[0]), dp4(p, c[1]), dp4(p, c[2]), dp4(p, c[3])};
  float4 colour = shade(c, p, n);
  clipPositions[vertex] = clip;
  colours[vertex] = colour;
}
