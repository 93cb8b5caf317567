; A remainder of 24-bit operands goes through f32, and is inexact.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - remainder_24_bits 0xc00002 3 | FileCheck %s

; The right result is 0x2.
; CHECK: v0=0x00ffffff
define i32 @remainder_24_bits(i32 %a, i32 %b) {
  %x = and i32 %a, 16777215
  %y = and i32 %b, 16777215
  %r = urem i32 %x, %y
  ret i32 %r
}
