; SimplifyCFG makes one loop of two, so threads that leave the inner loop no longer wait for the
; others before the collective.

; RUN: opt -passes='print<loops>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=BEFORE
; RUN: opt -passes='simplifycfg<no-keep-loops>,print<loops>' -disable-output %s 2>&1 | FileCheck %s
; BEFORE: depth 2
; CHECK: depth 1
; CHECK-NOT: depth 2

declare i1 @is_inner_done()
declare i1 @vote_on_exit() convergent

define void @run_nested_loops() convergent {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %is_inner_done = call i1 @is_inner_done()
  br i1 %is_inner_done, label %latch, label %inner
latch:
  %is_done = call i1 @vote_on_exit()
  br i1 %is_done, label %exit, label %outer
exit:
  ret void
}
