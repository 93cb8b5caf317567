// vulkan_unbounded_array: an unbounded array of each kind of resource is a runtime array.
// RUN: %hlsl-to-ll %s -o %t.ll
// RUN: %run-shader %t.ll '0=uint32([0])' '0=uint32([0])' '1=uint32([1])' '1=uint32([2])' \
// RUN:   '2:uniform_texel=uint32([10])' '2:uniform_texel=uint32([20])' \
// RUN:   '3:storage_texel=uint32([100])' '3:storage_texel=uint32([200])' \
// RUN:   '4=uint32([0])' '4=uint32([0])' '5=uint32([5])' '5=uint32([6])' | FileCheck %s

// CHECK: capabilities: ImageBuffer RuntimeDescriptorArray Shader ShaderNonUniform
// CHECK-SAME: StorageBufferArrayDynamicIndexing StorageBufferArrayNonUniformIndexing
// CHECK-SAME: StorageTexelBufferArrayDynamicIndexing StorageTexelBufferArrayNonUniformIndexing
// CHECK-SAME: UniformTexelBufferArrayDynamicIndexing UniformTexelBufferArrayNonUniformIndexing;
// CHECK: binding 0: 111;
// CHECK: binding 0: 222;
// CHECK: binding 4: 5;
// CHECK: binding 4: 6;
// CHECK: binding 5: 6;
// CHECK: binding 5: 7;

RWStructuredBuffer<unsigned> sums[] : register(u0);
StructuredBuffer<unsigned> ones[] : register(t1);
Buffer<unsigned> tens[] : register(t2);
RWBuffer<unsigned> hundreds[] : register(u3);
// Its counters have the first free binding.
RWStructuredBuffer<unsigned> counted[] : register(u4);

[numthreads(2, 1, 1)]
void main(unsigned thread : SV_GroupIndex) {
  sums[thread][0] = ones[thread][0] + tens[thread][0] + hundreds[thread][0];
  counted[thread][0] = counted[thread].IncrementCounter();
}
