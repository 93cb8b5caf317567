; The loop vectorizer makes a masked load, a masked store and a select of this loop. The load stays
; before the store.

; RUN: gpusafe compile %s --target x86-64-v3 --emit llvm | FileCheck %s
; CHECK: @llvm.masked.load
; RUN: %check-memory %s --run x86-64-v3:3

; MEMORY: take_flagged u32 [0, 1] * 32 + [5] * 64 -> u32 [7, 5] * 32 + [5, 0] * 32
define void @take_flagged(ptr %flags) {
entry:
  %cells = getelementptr i32, ptr %flags, i64 64
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %latch ]
  %flag_address = getelementptr inbounds i32, ptr %flags, i64 %index
  %flag = load i32, ptr %flag_address
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %take, label %latch
take:
  %cell_address = getelementptr inbounds i32, ptr %cells, i64 %index
  %cell = load i32, ptr %cell_address
  store i32 0, ptr %cell_address
  br label %latch
latch:
  %result = phi i32 [ %cell, %take ], [ 7, %loop ]
  store i32 %result, ptr %flag_address
  %next = add nuw nsw i64 %index, 1
  %is_done = icmp eq i64 %next, 64
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}
