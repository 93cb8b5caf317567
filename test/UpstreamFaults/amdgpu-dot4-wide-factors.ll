; Factors of 12 bits are taken for the bytes of v_dot4.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - add_products_of_12_bits 0xb9f46d6b 0xff800001 1 0x8000 0xfffffffe | FileCheck %s

; The right result is 0xd69.
; CHECK: v0=0x00000069
define i32 @add_products_of_12_bits(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) {
  %x = and i32 %a, 4095
  %y = and i32 %b, 4095
  %z = and i32 %c, 4095
  %w = and i32 %d, 4095
  %first = mul i32 %x, %y
  %second = mul i32 %z, %w
  %sum = add i32 %first, %e
  %r = add i32 %sum, %second
  ret i32 %r
}
