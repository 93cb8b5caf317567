; SimplifyCFG merges two conditional unordered stores into one plain store.

; RUN: opt -O3 -S %s | FileCheck %s --implicit-check-not 'store atomic'
; CHECK: store i32

define void @store_either(ptr %p, i1 %stores_first, i1 %stores_second, i32 %first, i32 %second) {
entry:
  br i1 %stores_first, label %store_first, label %test_second
store_first:
  store atomic i32 %first, ptr %p unordered, align 4
  br label %test_second
test_second:
  br i1 %stores_second, label %store_second, label %exit
store_second:
  store atomic i32 %second, ptr %p unordered, align 4
  br label %exit
exit:
  ret void
}
