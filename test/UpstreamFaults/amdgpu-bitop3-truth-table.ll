; v_bitop3 gets a wrong truth table for an expression that is no tree.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 < %s \
; RUN:   | %evaluate-gcn - combine_bits 0xaa 0xf0 0xcc | FileCheck %s

; The right result is 0x76.
; CHECK: v0=0x0000007c
define i32 @combine_bits(i32 %a, i32 %b, i32 %c) {
  %union = or i32 %b, %a
  %only_b = xor i32 %union, %a
  %masked = and i32 %only_b, %c
  %toggled = xor i32 %union, %masked
  %r = xor i32 %toggled, %c
  ret i32 %r
}
