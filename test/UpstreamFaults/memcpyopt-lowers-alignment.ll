; MemCpyOpt lets each call write to the destination directly, and gives the destination the
; alignment of the last source, although an earlier call needs more.

; RUN: opt -passes=memcpyopt -S %s | FileCheck %s
; CHECK: %result = alloca [32 x i8], align 4
; CHECK: call void @fill_aligned({{.*}}%result)

declare void @fill_aligned(ptr writeonly align 16 captures(none)) memory(argmem: write) nounwind
declare void @fill(ptr writeonly align 4 captures(none)) memory(argmem: write) nounwind
declare void @consume(ptr readonly captures(none))

define void @fill_either(i1 %is_aligned) {
entry:
  %aligned = alloca [32 x i8], align 16
  %plain = alloca [32 x i8], align 4
  %result = alloca [32 x i8], align 1
  br i1 %is_aligned, label %first, label %second
first:
  call void @fill_aligned(ptr %aligned)
  call void @llvm.memcpy(ptr %result, ptr %aligned, i64 32, i1 false)
  br label %exit
second:
  call void @fill(ptr %plain)
  call void @llvm.memcpy(ptr %result, ptr %plain, i64 32, i1 false)
  br label %exit
exit:
  call void @consume(ptr %result)
  ret void
}
