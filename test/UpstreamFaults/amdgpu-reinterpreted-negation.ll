; A float negation becomes a modifier that an integer addition ignores.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - add_bits_of_negated_half 0x3c00 0 | FileCheck %s

; The right result is 0xbc00bc00.
; CHECK: v0=0x3c003c00
define i32 @add_bits_of_negated_half(half %a, i32 %b) {
  %negated = fneg half %a
  %bits = bitcast half %negated to i16
  %partial = insertelement <2 x i16> poison, i16 %bits, i32 0
  %x = insertelement <2 x i16> %partial, i16 %bits, i32 1
  %y = bitcast i32 %b to <2 x i16>
  %sum = add <2 x i16> %x, %y
  %r = bitcast <2 x i16> %sum to i32
  ret i32 %r
}
