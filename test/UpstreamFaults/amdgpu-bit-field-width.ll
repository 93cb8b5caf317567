; A bit field of a field whose width is over 32 is dropped.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - extract_field_with_large_width 0x70 0 | FileCheck %s

; The right result is 0x0.
; CHECK: v0=0x00000070
define i32 @extract_field_with_large_width(i32 %a, i32 %b) {
  %x = call i32 @llvm.amdgcn.sbfe(i32 %a, i32 %b, i32 40)
  %r = call i32 @llvm.amdgcn.sbfe(i32 %x, i32 0, i32 4)
  ret i32 %r
}
