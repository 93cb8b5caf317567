; A sign extension is dropped from the SDWA operand of a float op.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - compare_sign_extended_bits 0xffff0000 0x3f800000 | FileCheck %s

; The right result is 0x0.
; CHECK: v0=0x00000001
define i32 @compare_sign_extended_bits(i32 %a, float %b) {
  %high = ashr i32 %a, 16
  %x = bitcast i32 %high to float
  %less = fcmp olt float %x, %b
  %r = zext i1 %less to i32
  ret i32 %r
}
