; A packed op reads the high word of a value in place of its bits 16 to 47.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - scale_middle_word 0 0x3f80 --result-count 2 | FileCheck %s

; The right result is 0x40a0000040400000.
; CHECK: v0=0x0000be80 v1=0x00013d80
define i64 @scale_middle_word(i64 %a) {
  %shifted = lshr i64 %a, 16
  %word = trunc i64 %shifted to i32
  %x = bitcast i32 %word to float
  %partial = insertelement <2 x float> poison, float %x, i32 0
  %pair = insertelement <2 x float> %partial, float %x, i32 1
  %product = fmul <2 x float> %pair, <float 3.0, float 5.0>
  %r = bitcast <2 x float> %product to i64
  ret i64 %r
}
