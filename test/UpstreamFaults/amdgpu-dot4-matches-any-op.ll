; An `and` is taken for an addition of v_dot4.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - add_masked_product 2 3 | FileCheck %s

; The right result is 0xc.
; CHECK: v0=0x0000001b
define i32 @add_masked_product(i8 %a, i8 %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %product = mul i32 %x, %y
  %low = and i32 %product, 15
  %r = add i32 %low, %product
  ret i32 %r
}
