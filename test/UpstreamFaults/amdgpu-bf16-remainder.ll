; The remainder of bf16 values needs a library call.
; RUN: not llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s 2>&1 | FileCheck %s
; CHECK: no libcall available for frem

; 7.5 modulo 2 is 1.5.
; MEMORY: get_bf16_remainder u16 [0x40F0, 0x4000] -> u16 [0x3FC0]
define void @get_bf16_remainder(ptr %p) {
  %q = getelementptr bfloat, ptr %p, i64 1
  %dividend = load bfloat, ptr %p
  %divisor = load bfloat, ptr %q
  %remainder = frem bfloat %dividend, %divisor
  store bfloat %remainder, ptr %p
  ret void
}
