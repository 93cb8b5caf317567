; Operations across lanes that LLVM 22 folds or merges wrongly.

; RUN: gpusafe compile %s --target gfx942 -o %t.gfx942.s
; RUN: gpusafe compile %s --target gfx1100 -o %t.gfx1100.s
; RUN: FileCheck %s < %t.gfx942.s
; RUN: FileCheck %s < %t.gfx1100.s
; RUN: gpusafe compile %s --target gfx1100 --emit bin -o %t.hsaco

; RUN: %evaluate-gcn %t.gfx942.s count_lanes | grep v0=0x00000040
; RUN: %evaluate-gcn %t.gfx1100.s count_lanes | grep v0=0x00000020
define i32 @count_lanes() {
  %count = call i32 @llvm.amdgcn.wave.reduce.add(i32 1, i32 0)
  ret i32 %count
}

; Lane 0 leaves in iteration 1, and the other lanes in iteration 2.
; RUN: %evaluate-gcn %t.gfx942.s vote_after_loop | grep v0=0x00000001
; RUN: %evaluate-gcn %t.gfx1100.s vote_after_loop | grep v0=0x00000001
define i32 @vote_after_loop() {
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %is_first = icmp eq i32 %lane, 0
  %limit = select i1 %is_first, i32 1, i32 2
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

; The evaluator has no DPP, so these check that the move stays an instruction of its own.
; CHECK-LABEL: {{^}}subtract_neighbor:
; CHECK:       v_mov_b32_dpp
define i32 @subtract_neighbor(i32 %a, i32 %b) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %difference = sub i32 %b, %neighbor
  ret i32 %difference
}

; CHECK-LABEL: {{^}}shift_by_neighbor:
; CHECK:       v_mov_b32_dpp
define i64 @shift_by_neighbor(i32 %a, i64 %b) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %amount = zext i32 %neighbor to i64
  %shifted = shl i64 %b, %amount
  ret i64 %shifted
}

; CHECK-LABEL: {{^}}add_neighbor:
; CHECK:       v_add_{{(nc_)?}}u32_dpp
define i32 @add_neighbor(i32 %a, i32 %b) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %sum = add i32 %b, %neighbor
  ret i32 %sum
}

; Each lane runs its own float atomic. Integer atomics are still combined.
; CHECK-LABEL: {{^}}add_floats:
; CHECK-NOT:   s_bcnt1
; CHECK-LABEL: {{^}}add_integers:
; CHECK:       s_bcnt1
define amdgpu_kernel void @add_floats(ptr addrspace(1) %sum) {
  %previous = atomicrmw fadd ptr addrspace(1) %sum, float 1.0 monotonic
  ret void
}

define amdgpu_kernel void @add_integers(ptr addrspace(1) %sum) {
  %previous = atomicrmw add ptr addrspace(1) %sum, i32 1 monotonic
  ret void
}

; CHECK-LABEL: {{^}}store_neighbor_and_reversal:
; CHECK:       v_mov_b32_dpp
define void @store_neighbor_and_reversal(i32 %a, ptr addrspace(1) %p) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %reversed = call i32 @llvm.bitreverse(i32 %neighbor)
  %first = insertelement <2 x i32> poison, i32 %neighbor, i64 0
  %pair = insertelement <2 x i32> %first, i32 %reversed, i64 1
  store <2 x i32> %pair, ptr addrspace(1) %p
  ret void
}
