; The optimiser proves that the exit after the ballot is always taken. The ballot is then outside
; the loop, where lanes of different iterations can meet.

; RUN: opt -O3 -mtriple=amdgcn-amd-amdhsa -S %s | FileCheck %s
; CHECK: readfirstlane
; CHECK: br i1
; CHECK: ballot
; CHECK-NOT: br
; CHECK: ret

define i64 @serve_equal_keys(i32 %key) convergent {
entry:
  br label %loop
loop:
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %key)
  %is_served = icmp eq i32 %first, %key
  br i1 %is_served, label %serve, label %loop
serve:
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %is_done = icmp ule i32 %first, %key
  br i1 %is_done, label %exit, label %loop
exit:
  ret i64 %lanes
}
