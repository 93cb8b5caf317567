; The conversion of 1.5 to i1 is a test for equality with 1.0.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - convert_to_bit 0x3FC00000 | FileCheck %s

; The right result is 1.
; CHECK: v0=0x00000000
define i32 @convert_to_bit(float %a) {
  %bit = fptoui float %a to i1
  %r = zext i1 %bit to i32
  ret i32 %r
}
