; An unsigned division of sign-extended operands goes through f32.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -O0 < %s \
; RUN:   | %evaluate-gcn - divide_sign_extended 0xfffe 0xffff | FileCheck %s

; The right result is 0x0.
; CHECK: v0=0x00000001
define i32 @divide_sign_extended(i16 %a, i16 %b) {
  %x = sext i16 %a to i32
  %y = sext i16 %b to i32
  %r = udiv i32 %x, %y
  ret i32 %r
}
