; The `or` of a word with all ones gives the word.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - set_high_word 0 0 0 --result-count 2 | FileCheck %s

; The right result is 0xffffffff00.
; CHECK: v0=0x00000000 v1=0x000000ff
define i64 @set_high_word(i64 %a, i32 %b) {
  %v = bitcast i64 %a to <2 x i32>
  %merged = or <2 x i32> %v, <i32 5, i32 -1>
  %bits = bitcast <2 x i32> %merged to i64
  %r = lshr i64 %bits, 24
  ret i64 %r
}
