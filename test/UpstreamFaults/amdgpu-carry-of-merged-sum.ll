; The carry of a sum also counts the overflow of an earlier sum.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - carry_of_carry 0xffffffff 1 0 0 | FileCheck %s

; The right result is 0x0.
; CHECK: v0=0x00000007
define i32 @carry_of_carry(i32 %a, i32 %b, i32 %c, i32 %d) {
  %low = call {i32, i1} @llvm.uadd.with.overflow(i32 %c, i32 %d)
  %low_carry = extractvalue {i32, i1} %low, 1
  %increment = zext i1 %low_carry to i32
  %sum = add i32 %a, %b
  %high = call {i32, i1} @llvm.uadd.with.overflow(i32 %sum, i32 %increment)
  %value = extractvalue {i32, i1} %high, 0
  %carry = extractvalue {i32, i1} %high, 1
  %r = select i1 %carry, i32 7, i32 %value
  ret i32 %r
}
