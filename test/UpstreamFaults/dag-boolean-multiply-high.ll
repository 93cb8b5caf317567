; The high half of a signed product of i1 becomes a node that has no instruction.
; RUN: not --crash llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s 2>&1 | FileCheck %s
; RUN: not --crash llc -mtriple=nvptx64-nvidia-cuda -mcpu=sm_80 < %s 2>&1 | FileCheck %s
; CHECK: Cannot select: {{.*}} i1 = mulhs

; MEMORY: multiply_booleans u8 [1, 1] -> u8 [0, 0]
define void @multiply_booleans(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a.byte = load i8, ptr %p
  %b.byte = load i8, ptr %q
  %a = trunc i8 %a.byte to i1
  %b = trunc i8 %b.byte to i1
  %a.wide = sext i1 %a to i2
  %b.wide = sext i1 %b to i2
  %product = mul i2 %a.wide, %b.wide
  %high = lshr i2 %product, 1
  %high.byte = zext i2 %high to i8
  store i8 %high.byte, ptr %p
  %negated = mul i2 %a.wide, -1
  %negated.high = lshr i2 %negated, 1
  %negated.byte = zext i2 %negated.high to i8
  store i8 %negated.byte, ptr %q
  ret void
}
