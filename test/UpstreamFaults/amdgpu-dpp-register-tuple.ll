; The DPP move is merged into the bit reversal and erased, so the first element is not the neighbor's.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s --implicit-check-not v_mov_b32_dpp
; CHECK: v_bfrev_b32_dpp

define void @store_neighbor_and_reversal(i32 %a, ptr addrspace(1) %p) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %reversed = call i32 @llvm.bitreverse(i32 %neighbor)
  %first = insertelement <2 x i32> poison, i32 %neighbor, i64 0
  %pair = insertelement <2 x i32> %first, i32 %reversed, i64 1
  store <2 x i32> %pair, ptr addrspace(1) %p
  ret void
}
