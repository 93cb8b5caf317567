// vulkan_barrier: a barrier acquires and releases workgroup memory.
// RUN: %hlsl-to-ll %s -o %t.ll
// RUN: %run-shader %t.ll --disassemble '0=zeros(32,uint32)' | FileCheck %s
// CHECK: capabilities: Shader;
// CHECK: binding 0: 31 30 29 28 27 26 25 24 23 22 21 20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0;
// CHECK: OpControlBarrier %uint_2 %uint_2 %uint_264

// The validation layer rejects the back end's semantics, and its message fails a run.
// RUN: gpusafe compile %t.ll --target vulkan | sed 's/ 264$/ 16/' \
// RUN:   | spirv-as --target-env vulkan1.3 -o %t.spv -
// RUN: not %run-shader %t.spv '0=zeros(32,uint32)' 2>&1 | FileCheck %s --check-prefix=INVALID
// INVALID: VUID-
// INVALID: ValidationError

RWStructuredBuffer<unsigned> results : register(u0);
groupshared unsigned slots[32];

[numthreads(32, 1, 1)]
void main(unsigned thread : SV_GroupIndex) {
  slots[thread] = thread;
  __builtin_hlsl_group_memory_barrier_with_group_sync();
  results[thread] = slots[31 - thread];
}
