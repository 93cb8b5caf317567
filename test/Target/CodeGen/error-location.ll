; An error that LLVM reports for an instruction has that instruction's location, although the input
; has no debug information.
; RUN: not gpusafe compile %s --target gfx942 -O0 2>&1 | FileCheck %s --implicit-check-not=error:
; RUN: not gpusafe compile %s --target gfx942 -O3 2>&1 | FileCheck %s --implicit-check-not=error:

define amdgpu_kernel void @kernel(ptr addrspace(1) %output) {
  ; CHECK: error-location.ll:[[@LINE+1]]:3: error: in function kernel {{.*}} non-hsa intrinsic
  %buffer = call ptr addrspace(4) @llvm.amdgcn.implicit.buffer.ptr()
  %value = load i32, ptr addrspace(4) %buffer
  store i32 %value, ptr addrspace(1) %output
  ret void
}
