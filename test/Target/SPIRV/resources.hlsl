// Constant buffers, push constants, tables, packed structs and parts of texels, as clang emits them.
// RUN: %hlsl-to-ll %s -o %t.ll
// RUN: %run-shader %t.ll --push 'float32([1000,2000])' '0=arange(33,dtype=float32)' \
// RUN:   '1=arange(6,dtype=float32)' '2:storage_texel=float32([[1,2,3,4],[5,6,7,8]])' \
// RUN:   '3:uniform=arange(20,dtype=float32)' '4=zeros(6,float32)' '5:storage_texel=float32([[1,2],[3,4]])' \
// RUN:   | FileCheck %s
// CHECK: capabilities: ImageBuffer RoundingModeRTE Shader StorageImageExtendedFormats;

typedef vector<float, 3> float3;
typedef vector<float, 4> float4;
// Clang packs this to 44 bytes, with the vector at offset 8.
struct Particle { float mass; float charge; float3 position; float weights[5]; };
struct Offsets { float values[2]; };

RWStructuredBuffer<Particle> particles : register(u0);
RWStructuredBuffer<float3> directions : register(u1);
RWBuffer<float4> colors : register(u2);
cbuffer Parameters : register(b3) { float scale; float factors[3]; float3 origin; }
RWStructuredBuffer<float> results : register(u4);
RWBuffer<vector<float, 2> > points : register(u5);
[[vk::push_constant]] Offsets offsets;
static const float table[3] = {1, 5, 7};
groupshared float tile[2][3];

[numthreads(2, 1, 1)]
void main(unsigned thread : SV_GroupIndex, vector<unsigned, 3> group : SV_GroupID) {
  // CHECK: binding 0: 0.0 1.0 2.0 3.0 4.0 5.0 -1.0 7.0 8.0 9.0 10.0
  // CHECK-SAME: 11.0 12.0 13.0 14.0 15.0 16.0 17.0 -1.0 19.0 20.0 21.0
  // CHECK-SAME: 0.0 1.0 2.0 3.0 4.0 {{.*}} -1.0 7.0 8.0 9.0 10.0;
  particles[thread].weights[thread] = -1;
  if (thread == 0)
    particles[2] = particles[0];
  // CHECK: binding 1: 2.0 4.0 6.0 16.0 18.0 20.0;
  directions[thread] += particles[thread].position;
  // CHECK: binding 2: 0.5 2.0 3.0 4.0 5.0 0.5 7.0 8.0;
  colors[thread][thread] = 0.5;

  float local[3] = {10, 20, 30};
  local[thread] += table[thread + 1];
  for (unsigned column = 0; column < 3; ++column)
    tile[thread][column] = local[column];
  __builtin_hlsl_group_memory_barrier_with_group_sync();
  // CHECK: binding 4: 25.0 29.0 1000.0 2001.0 10.0 20.0;
  results[thread] = factors[thread + 1] + origin.y + scale;
  results[2 + thread] = offsets.values[group.x] * (1 - thread) + (offsets.values[1] + 1) * thread;
  results[4 + thread] = tile[1 - thread][thread];
  // CHECK: binding 5: 1.0 -2.0 3.0 -4.0;
  points[thread].y = -points[thread].y;
}
