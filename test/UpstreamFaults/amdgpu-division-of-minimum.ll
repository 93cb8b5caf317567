; A quotient is truncated to the width of its operands.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - divide_minimum_word 0x80000000 0xffffffff --result-count 2 | FileCheck %s

; The right result is 0x80000000.
; CHECK: v0=0x80000000 v1=0xffffffff
define i64 @divide_minimum_word(i32 %a, i32 %b) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = sdiv i64 %x, %y
  ret i64 %r
}
