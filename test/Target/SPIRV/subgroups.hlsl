// vulkan_int8 and vulkan_maximal_reconvergence: subgroup operations, in subgroups of 8.
// RUN: %hlsl-to-ll %s -o %t.ll
// RUN: %run-shader %t.ll '0=zeros(80,uint32)' | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: %hlsl-to-ll %s -o %t.ll -fspv-enable-maximal-reconvergence
// RUN: %run-shader %t.ll '0=zeros(80,uint32)' | FileCheck %s --check-prefixes=CHECK,MAXIMAL

// CHECK: capabilities: GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle GroupNonUniformVote Shader;
// DEFAULT: modes:;
// MAXIMAL: modes: MaximallyReconvergesKHR;

RWStructuredBuffer<unsigned> results : register(u0);

[numthreads(8, 1, 1)]
void main(unsigned thread : SV_GroupIndex) {
  // CHECK: binding 0: 28 28 28 28 28 28 28 28
  results[thread] = __builtin_hlsl_wave_active_sum(thread);
  // CHECK-SAME: 4 4 4 4 4 4 4 4
  results[8 + thread] = __builtin_hlsl_wave_active_max(int(thread) - 3);
  // CHECK-SAME: 4294967295 4294967295 4294967295 4294967295 4294967295 4294967295 4294967295 4294967295
  results[16 + thread] = __builtin_hlsl_wave_active_max(thread - 3);
  // CHECK-SAME: 49 36 25 16 9 4 1 0
  results[24 + thread] = __builtin_hlsl_wave_read_lane_at(thread * thread, 7 - thread);
  // CHECK-SAME: 3 3 3 3 3 3 3 3
  results[32 + thread] = __builtin_hlsl_wave_active_count_bits(thread > 4);
  // CHECK-SAME: 6 2 2 2 2 2 2 2
  results[40 + thread] = __builtin_hlsl_wave_active_all_true(thread > 4) +
                         2 * __builtin_hlsl_wave_active_any_true(thread > 4) +
                         4 * __builtin_hlsl_wave_is_first_lane();
  // CHECK-SAME: 800 801 802 803 804 805 806 807
  results[48 + thread] =
      100 * __builtin_hlsl_wave_get_lane_count() + __builtin_hlsl_wave_get_lane_index();
  // CHECK-SAME: 12 16 12 16 12 16 12 16
  if (thread % 2)
    results[56 + thread] = __builtin_hlsl_wave_active_sum(thread);
  else
    results[56 + thread] = __builtin_hlsl_wave_active_sum(thread);

  // Before a `break`, only the threads of that iteration take part.
  // CHECK-SAME: 9 12 7 9 12 7 9 12
  for (unsigned key = results[79];; ++key) {
    if (key == thread % 3) {
      results[64 + thread] = __builtin_hlsl_wave_active_sum(thread);
      break;
    }
  }
  // CHECK-SAME: 3 3 3 3 3 3 8 8;
  for (unsigned row = results[79]; row < 4; ++row) {
    for (unsigned column = 0; column < 3; ++column) {
      if (3 * row + column == thread && thread >= 6) {
        results[72 + thread] = 7 + __builtin_hlsl_wave_active_count_bits(true);
        return;
      }
    }
    if (row == thread / 3) {
      results[72 + thread] = __builtin_hlsl_wave_active_count_bits(true);
      return;
    }
  }
}
