; The block between the two headers is removed, so the inner loop's header becomes an entry of the
; irreducible cycle, and a thread that exits the inner loop can enter it again before the others exit.

; RUN: llc -mcpu=sm_90 %s -o - | FileCheck %s
; CHECK:         [[INNER:[$]L__BB0_[0-9]+]]: {{.*}}%inner
; CHECK-COUNT-2: bra{{.*}} [[INNER]];

target triple = "nvptx64-nvidia-cuda"

define void @poll(ptr %flag, ptr %lanes, i1 %skips) convergent {
entry:
  br i1 %skips, label %latch, label %outer
outer:
  call void @llvm.sideeffect() convergent
  br label %inner
inner:
  %mask = call i32 @llvm.nvvm.activemask()
  store volatile i32 %mask, ptr %lanes
  %value = load volatile i32, ptr %flag
  %is_set = icmp eq i32 %value, 1
  br i1 %is_set, label %inner, label %latch
latch:
  %state = load volatile i32, ptr %flag
  %is_last = icmp eq i32 %state, 2
  br i1 %is_last, label %exit, label %outer
exit:
  ret void
}
