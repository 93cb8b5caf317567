; The amount of a funnel shift of 100 bits is reduced with a library call.
; RUN: not --crash llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s 2>&1 | FileCheck %s
; RUN: not --crash llc -mtriple=nvptx64-nvidia-cuda -mcpu=sm_80 < %s 2>&1 | FileCheck %s
; CHECK: unsupported library call operation

; MEMORY: shift_funnels u64 [0x3, 0x5, 0x9, 0xf00000001, 0x7, 0x800000000] -> u64 [0x800000000000000, 0x1f8000000, 0x7e, 0xa0]
define void @shift_funnels(ptr %p) {
  %q = getelementptr i128, ptr %p, i64 1
  %r = getelementptr i128, ptr %p, i64 2
  %high.wide = load i128, ptr %p
  %low.wide = load i128, ptr %q
  %amount.wide = load i128, ptr %r
  %high = trunc i128 %high.wide to i100
  %low = trunc i128 %low.wide to i100
  %amount = trunc i128 %amount.wide to i100
  %left = call i100 @llvm.fshl(i100 %high, i100 %low, i100 %amount)
  %right = call i100 @llvm.fshr(i100 %high, i100 %low, i100 %amount)
  %left.wide = zext i100 %left to i128
  %right.wide = zext i100 %right to i128
  store i128 %left.wide, ptr %p
  store i128 %right.wide, ptr %q
  ret void
}
