; A condition that is uniform in a loop is taken for uniform after it, although lanes leave the loop
; in different iterations. So the second ballot is deleted.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-uniform-intrinsic-combine -S %s \
; RUN:   | FileCheck %s

; CHECK:      exit:
; CHECK:      %result = zext i1 %[[#]] to i32
define i32 @vote_after_loop(i32 %limit) {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %index, 1
  %is_odd = trunc i32 %index to i1
  %odd_lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %is_odd)
  %is_even = icmp eq i64 %odd_lanes, 0
  %continues = icmp ult i32 %index, %limit
  br i1 %continues, label %loop, label %exit
exit:
  %even_lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %is_even)
  %any_even = icmp ne i64 %even_lanes, 0
  %result = zext i1 %any_even to i32
  ret i32 %result
}
