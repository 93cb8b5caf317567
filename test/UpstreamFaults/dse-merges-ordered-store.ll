; DSE merges an atomic store into the plain store before it.

; RUN: opt -O3 -S %s | FileCheck %s
; CHECK: store i64 1,
; CHECK-NOT: store atomic

define void @publish_flag(ptr %p) {
  store i64 0, ptr %p
  store atomic i32 1, ptr %p monotonic, align 8
  ret void
}
