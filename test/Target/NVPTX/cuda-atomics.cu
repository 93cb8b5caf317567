// CUDA's builtins get no fence, although clang 22 emits them as seq_cst.

// DEFINE: %{clang} = clang --cuda-device-only --cuda-gpu-arch=sm_90 --cuda-path=%cuda -w -O2 -S -emit-llvm %s
// RUN: %{clang} -gline-tables-only -o %t.lines.ll
// RUN: gpusafe compile %t.lines.ll --target sm_90 | FileCheck %s --check-prefixes=CHECK,LINES
// RUN: %{clang} -o %t.ll
// RUN: gpusafe compile %t.ll --target sm_90 | FileCheck %s

// Another version of clang means what it states.
// RUN: sed 's/clang version 22/clang version 23/' %t.ll > %t.later.ll
// RUN: gpusafe compile %t.later.ll --target sm_90 | FileCheck %s --check-prefix=LATER

// CHECK-LABEL: .entry count_events
// CHECK-NOT:   fence
// CHECK:       atom.global.add.u32
// CHECK-NOT:   fence
// CHECK:       ret;
// LATER-LABEL: .entry count_events
// LATER:       fence.sc.sys
// LATER:       ret;
extern "C" __global__ void count_events(int *count) { atomicAdd(count, 1); }

// Line tables show that this is no builtin.
// LINES-LABEL: .entry count_in_order
// LINES:       fence.sc.sys
// LINES:       atom.acquire.sys.global.add.u32
extern "C" __global__ void count_in_order(int *count) {
  __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
}
