; The loop is deleted, and the call is left without its token.
; RUN: opt -passes=loop-deletion -disable-verify -S %s | FileCheck %s
; CHECK: "convergencectrl"(token poison)

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(i32 %key) convergent mustprogress {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %token = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  %next = add i32 %i, 1
  %found = icmp eq i32 %i, %key
  br i1 %found, label %break, label %loop
break:
  %sum = call i32 @llvm.spv.wave.reduce.sum(i32 %key) [ "convergencectrl"(token %token) ]
  ret i32 %sum
}
