; The sum of 1 over the active lanes is folded to 1.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -passes=instsimplify -S %s | FileCheck %s

; CHECK: ret i32 1
define i32 @count_lanes() {
  %count = call i32 @llvm.amdgcn.wave.reduce.add(i32 1, i32 0)
  ret i32 %count
}
