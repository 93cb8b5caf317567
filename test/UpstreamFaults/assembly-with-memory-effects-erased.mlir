// MLIR erases inline assembly that clobbers memory if it lacks `has_side_effects`. LLVM keeps it.

// RUN: mlir-opt --canonicalize %s | FileCheck %s --implicit-check-not inline_asm
// CHECK: llvm.func @arrive

llvm.func @arrive(%barrier: !llvm.ptr<3>) {
  %state = llvm.inline_asm "mbarrier.arrive.shared.b64 $0, [$1];", "=l,r,~{memory}" %barrier
      : (!llvm.ptr<3>) -> i64
  llvm.return
}
