; Each arm gets its own branch to the header, and ptxas takes those for nested loops.

; RUN: llc -mcpu=sm_90 %s -o - | FileCheck %s
; CHECK:         [[HEADER:[$]L__BB0_[0-9]+]]: {{.*}}%header
; CHECK-COUNT-2: bra{{.*}} [[HEADER]];

target triple = "nvptx64-nvidia-cuda"

define void @poll(ptr %flag, ptr %lanes) convergent {
entry:
  br label %header
header:
  %mask = call i32 @llvm.nvvm.activemask()
  %value = load volatile i32, ptr %flag
  %is_last = icmp eq i32 %value, 2
  br i1 %is_last, label %exit, label %body
body:
  %is_set = icmp eq i32 %value, 1
  br i1 %is_set, label %store, label %latch
store:
  store volatile i32 %mask, ptr %lanes
  br label %latch
latch:
  call void @llvm.sideeffect() convergent
  br label %header
exit:
  ret void
}
