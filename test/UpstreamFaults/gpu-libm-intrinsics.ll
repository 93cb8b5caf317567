; Without fast-math flags, NVPTX aborts on `llvm.pow`. AMDGPU computes `exp2(y * log2(x))` with no
; test of the sign of x, which is a NaN for pow(-2, 3).

; RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash llc %s -mtriple=nvptx64 -mcpu=sm_80 -o %t 2>&1 \
; RUN:   | FileCheck %s --check-prefix=NVPTX
; RUN: llc %s -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -o - | FileCheck %s --check-prefix=AMDGPU
; NVPTX: Cannot select: {{.*}} fpow
; AMDGPU-NOT: |v0|
; AMDGPU: v_log_f32_e32 v0, v0

define float @raise(float %x, float %y) {
  %result = call float @llvm.pow.f32(float %x, float %y)
  ret float %result
}
