; An SDWA operand extends a 16-bit shift to 32 bits.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - add_high_byte 0x8000 0 | FileCheck %s

; The right result is 0xff80.
; CHECK: v0=0xffffff80
define i32 @add_high_byte(i16 %a, i32 %b) {
  %high = ashr i16 %a, 8
  %wide = zext i16 %high to i32
  %r = add i32 %wide, %b
  ret i32 %r
}
