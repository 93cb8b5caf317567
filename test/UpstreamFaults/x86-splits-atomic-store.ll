; CodeGenPrepare splits an atomic store into two plain stores.

; RUN: llc -mtriple=x86_64 %s -o - | FileCheck %s
; CHECK: movss %xmm0, 4(%rdi)

define void @publish_pair(ptr %p, i32 %index, float %value) {
  %bits = bitcast float %value to i32
  %low = zext i32 %index to i64
  %wide = zext i32 %bits to i64
  %high = shl i64 %wide, 32
  %pair = or i64 %low, %high
  store atomic i64 %pair, ptr %p monotonic, align 8
  ret void
}
