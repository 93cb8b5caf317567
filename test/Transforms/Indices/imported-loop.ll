; The multiplier of a division in a CFG loop is computed before the loop, where the divisor may be 0.

; RUN: rm -rf %t && mkdir %t
; RUN: gpusafe compile %s --target sm_90 | FileCheck %s
; RUN: %python -c "import numpy as np; np.save('%t/x.npy', np.arange(-96, 96) ** 5)"
; RUN: gpusafe run %s --target sm_90 --grid 1 --block 32 --against-compiled %t/x.npy 192 -7
; RUN: gpusafe run %s --target sm_90 --grid 1 --block 32 --against-compiled %t/x.npy 192 1000
; RUN: gpusafe run %s --target sm_90 --grid 1 --block 32 --against-compiled %t/x.npy 0 0

; CHECK: div.u32 %{{.*}}, -1,
; CHECK: min.u32

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @divide(ptr %x, i32 %count, i64 %divisor) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %header

header:
  %i = phi i32 [ %thread, %entry ], [ %next, %body ]
  %is_inside = icmp slt i32 %i, %count
  br i1 %is_inside, label %body, label %exit

body:
  %address = getelementptr i64, ptr %x, i32 %i
  %value = load i64, ptr %address
  %quotient = sdiv i64 %value, %divisor
  %remainder = srem i64 %value, %divisor
  %result = xor i64 %quotient, %remainder
  store i64 %result, ptr %address
  %next = add i32 %i, 32
  br label %header

exit:
  ret void
}
