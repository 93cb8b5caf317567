; After a narrower store, an atomic or volatile copy of 16 bytes is split into three copies.

; RUN: llc -mtriple=x86_64-unknown-linux-gnu -mcpu=x86-64-v3 < %s | FileCheck %s
; CHECK-COUNT-2: movq 4(%rdi)

define void @copy_atomic(ptr noalias %source, ptr noalias %destination, i32 %word) {
  store i32 %word, ptr %source
  %value = load atomic i128, ptr %source monotonic, align 16
  store atomic i128 %value, ptr %destination monotonic, align 16
  ret void
}

define void @copy_volatile(ptr noalias %source, ptr noalias %destination, i32 %word) {
  store i32 %word, ptr %source
  %value = load volatile <4 x i32>, ptr %source, align 16
  store volatile <4 x i32> %value, ptr %destination, align 16
  ret void
}
