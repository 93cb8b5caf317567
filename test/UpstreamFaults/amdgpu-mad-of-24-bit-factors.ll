; The mask of a 24-bit factor is dropped.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - add_product_of_24_bits 0x1000002 3 0 0 --result-count 2 | FileCheck %s

; The right result is 0x6.
; CHECK: v0=0x03000006 v1=0x00000000
define i64 @add_product_of_24_bits(i32 %a, i32 %b, i64 %c) {
  %u = and i32 %a, 16777215
  %v = and i32 %b, 16777215
  %x = zext i32 %u to i64
  %y = zext i32 %v to i64
  %product = mul i64 %x, %y
  %r = add i64 %product, %c
  ret i64 %r
}
