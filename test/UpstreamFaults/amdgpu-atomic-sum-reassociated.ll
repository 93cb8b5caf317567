; The atomics of a wave become one, which adds a multiple of the addend. Adding 1.0 to 2^24 in each
; of 64 lanes then gives 2^24 + 64, where every order of the atomics gives 2^24.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-atomic-optimizer -S %s | FileCheck %s

; CHECK: %[[MULTIPLE:.+]] = fmul float 1.000000e+00,
; CHECK: atomicrmw fadd ptr addrspace(1) %sum, float %[[MULTIPLE]]
define amdgpu_kernel void @count_threads(ptr addrspace(1) %sum) {
  %previous = atomicrmw fadd ptr addrspace(1) %sum, float 1.0 monotonic
  ret void
}
