; RUN: gpusafe compile %s --target sm_90 --emit llvm --no-optimize-kernels | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; The barrier post-dominates both joins, so their markers are redundant.
; CHECK-LABEL: @before_barrier(
; CHECK-NOT: sideeffect
; CHECK: call {{.*}}barrier
define ptx_kernel void @before_barrier(ptr %p) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %tid, 5
  br i1 %low, label %first, label %join
first:
  store volatile i32 1, ptr %p
  br label %join
join:
  br i1 %low, label %second, label %end
second:
  store volatile i32 2, ptr %p
  br label %end
end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; A collective precedes the barrier on one path, so the marker stays.
; CHECK-LABEL: @before_branch(
; CHECK: store volatile i32 1
; CHECK: sideeffect
; CHECK: br i1
; CHECK: activemask
define ptx_kernel void @before_branch(ptr %p) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %tid, 5
  br i1 %low, label %first, label %join
first:
  store volatile i32 1, ptr %p
  br label %join
join:
  %flag = load volatile i1, ptr %p
  br i1 %flag, label %second, label %end
second:
  %lanes = call i32 @llvm.nvvm.activemask()
  store volatile i32 %lanes, ptr %p
  br label %end
end:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; A marker in the callee would keep this call from being folded.
; CHECK-LABEL: @after_call(
; CHECK-NOT: call {{.*}}@depth
; CHECK: store volatile i32 3
define ptx_kernel void @after_call(ptr %p) {
  %n = call i32 @depth(i32 8) convergent
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store volatile i32 %n, ptr %p
  ret void
}

define linkonce_odr i32 @depth(i32 %x) convergent mustprogress nounwind {
entry:
  %last = icmp ult i32 %x, 2
  br i1 %last, label %end, label %more
more:
  %half = lshr i32 %x, 1
  %rest = call i32 @depth(i32 %half) convergent
  %sum = add i32 %rest, 1
  br label %end
end:
  %n = phi i32 [ 0, %entry ], [ %sum, %more ]
  ret i32 %n
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.activemask()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
