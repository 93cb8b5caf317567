; The leading zeros of a 16-bit value are counted in 32 bits.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - find_high_bit_of_half_word 1 | FileCheck %s

; The right result is 0xf.
; CHECK: v0=0x{{....}}001f
define i16 @find_high_bit_of_half_word(i16 %a) {
  %count = call i16 @llvm.ctlz(i16 %a, i1 false)
  %is_zero = icmp eq i16 %a, 0
  %r = select i1 %is_zero, i16 -1, i16 %count
  ret i16 %r
}
