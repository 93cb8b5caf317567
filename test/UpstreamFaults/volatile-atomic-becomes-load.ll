; AtomicExpand replaces a volatile update that keeps the value with a load.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s --check-prefix=AMD
; RUN: llc -mtriple=x86_64-unknown-linux-gnu < %s | FileCheck %s --check-prefix=X86
; AMD: flat_load_dword
; X86: movl (%rdi), %eax

define i32 @add_zero(ptr %p) {
  %previous = atomicrmw volatile add ptr %p, i32 0 monotonic
  ret i32 %previous
}
