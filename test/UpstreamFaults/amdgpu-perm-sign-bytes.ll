; v_perm takes the sign bytes of a shift for zeros.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - merge_over_sign_bytes 0x80000000 0 | FileCheck %s

; The right result is 0xffffff80.
; CHECK: v0=0x00000080
define i32 @merge_over_sign_bytes(i32 %a, i32 %b) {
  %high = ashr i32 %a, 24
  %shifted = shl i32 %b, 8
  %r = or i32 %high, %shifted
  ret i32 %r
}
