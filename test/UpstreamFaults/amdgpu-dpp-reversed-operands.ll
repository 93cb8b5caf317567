; A DPP move is merged into v_subrev, in which the hardware permutes the other operand.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s

; CHECK: v_subrev_u32_dpp
define i32 @subtract_neighbor(i32 %a, i32 %b) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %difference = sub i32 %b, %neighbor
  ret i32 %difference
}
