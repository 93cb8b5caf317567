; v_ashr_pk leaves the high half of an i32 result as it was.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 < %s \
; RUN:   | %evaluate-gcn - pack_unsigned_saturated_bytes 0x12340000 0 | FileCheck %s

; The right result is 0xff.
; CHECK: v0=0x123400ff
define i32 @pack_unsigned_saturated_bytes(i32 %a, i32 %b) {
  %x = ashr i32 %a, 4
  %y = ashr i32 %b, 4
  %x_low = call i32 @llvm.smax(i32 %x, i32 0)
  %y_low = call i32 @llvm.smax(i32 %y, i32 0)
  %x_byte = call i32 @llvm.smin(i32 %x_low, i32 255)
  %y_byte = call i32 @llvm.smin(i32 %y_low, i32 255)
  %high = shl i32 %y_byte, 8
  %r = or i32 %high, %x_byte
  ret i32 %r
}
