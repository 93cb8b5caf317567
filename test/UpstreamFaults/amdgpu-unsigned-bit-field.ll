; An unsigned bit field of a negative value is dropped.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - extract_field_of_negative 0x80 | FileCheck %s

; The right result is 0xff80.
; CHECK: v0=0xffffff80
define i32 @extract_field_of_negative(i8 %a) {
  %x = sext i8 %a to i32
  %r = call i32 @llvm.amdgcn.ubfe(i32 %x, i32 0, i32 16)
  ret i32 %r
}
