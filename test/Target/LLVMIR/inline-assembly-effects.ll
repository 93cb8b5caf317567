; Assembly that accesses memory runs even if it is not `sideeffect` and its result
; is unused, as with libcu++'s mbarrier.arrive. MLIR treats it as pure.
; RUN: opt -O3 %s | llc -mcpu=sm_90 | FileCheck %s
; RUN: mlir-translate --import-llvm %s -o %t.mlir
; RUN: mlir-opt --canonicalize %t.mlir | FileCheck %s --check-prefix=STOCK --implicit-check-not=inline_asm
; STOCK: llvm.func @unused

; RUN: gpusafe compile %s --target sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 -O0 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 --emit mlir | mlir-opt --canonicalize \
; RUN:   | mlir-translate --mlir-to-llvmir | llc -mcpu=sm_90 | FileCheck %s
; RUN: gpusafe compile %t.mlir --target sm_90 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: .visible {{.*}} unused(
; CHECK-NOT: brev
; CHECK: mbarrier.arrive
; CHECK: red.global.add
; CHECK: atom.exch
define void @unused(i32 %barrier, ptr %counter) {
  %pure = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %barrier)
  %state = call i64 asm "mbarrier.arrive.shared.b64 $0, [$1];", "=l,r,~{memory}"(i32 %barrier)
  call void asm "red.global.add.u32 [$0], 1;", "l"(ptr %counter)
  %old = call i32 asm "atom.exch.b32 $0, $1, 0;", "=r,=*m"(ptr elementtype(i32) %counter)
  ret void
}

; A fold that removes a branch also erases dead code.
; CHECK-LABEL: .visible {{.*}} unused_with_guard_fold(
; CHECK: atom.add
define i32 @unused_with_guard_fold(i32 %x, i32 %n, ptr %counter) {
entry:
  %old = call i32 asm "atom.add.u32 $0, [$1], 1;", "=r,l,~{memory}"(ptr %counter)
  %ok = icmp ult i32 %n, 32
  br i1 %ok, label %then, label %join
then:
  %shifted = shl i32 %x, %n
  br label %join
join:
  %result = phi i32 [ %shifted, %then ], [ 0, %entry ]
  ret i32 %result
}
