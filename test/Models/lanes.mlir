// RUN: gpusafe-opt %s --gpusafe-annotate-uniformity --allow-unregistered-dialect | FileCheck %s

llvm.func @unknown(i32) -> i32
llvm.func @free_slot(i32)
llvm.func @__nv_expf(f32) -> f32
llvm.func @library_vote() -> i32 attributes {
  gpusafe.collective = #gpusafe.scope<workgroup>, gpusafe.participation = #gpusafe.participation<all>,
  gpusafe.uniformity = #gpusafe.uniformity<workgroup>}

// CHECK-LABEL: @calls
llvm.func @calls(%n: i32, %x: f32, %f: !llvm.ptr) attributes {nvvm.kernel} {
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %0 = llvm.call @unknown(%n) : (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %1 = llvm.call %f(%n) : !llvm.ptr, (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup active"}
  llvm.call @free_slot(%n) : (i32) -> ()
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %2 = llvm.call @__nv_expf(%x) : (f32) -> f32
  // CHECK-NEXT: {collective = "workgroup all", uniformity = ["workgroup"]}
  %3 = llvm.call @library_vote() : () -> i32
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %4 = "other.op"(%n) : (i32) -> i32
  // CHECK-NEXT: collective = "warpgroup active"
  %5 = "other.op"(%n) {gpusafe.collective = #gpusafe.scope<warpgroup>} : (i32) -> i32
  // CHECK-NEXT: uniformity = ["uniform"]
  %6 = "other.op"(%n) {gpusafe.uniformity = #gpusafe.uniformity<uniform>} : (i32) -> i32
  llvm.return
}

llvm.func @llvm.amdgcn.readfirstlane.i32(i32) -> i32

// CHECK-LABEL: @masks_and_counts
llvm.func @masks_and_counts(%n: i32, %c: i1) attributes {nvvm.kernel} {
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %lane = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.laneid"() : () -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["subgroup"]}
  %first = llvm.call @llvm.amdgcn.readfirstlane.i32(%lane) : (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup mask", uniformity = ["subgroup"]}
  %0 = nvvm.redux.sync add %lane, %n : i32 -> i32
  // Lanes with different masks get different sums.
  // CHECK-NEXT: {collective = "subgroup mask", uniformity = ["divergent"]}
  %1 = nvvm.redux.sync add %n, %lane : i32 -> i32
  // CHECK-NEXT: {collective = "workgroup count"}
  nvvm.barrier id = %n number_of_threads = %n
  // CHECK-NEXT: {collective = "workgroup count"}
  llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.count"(%n, %n) : (i32, i32) -> ()
  // CHECK-NEXT: {collective = "workgroup all", uniformity = ["workgroup"]}
  %2 = llvm.call_intrinsic "llvm.nvvm.barrier.cta.red.popc.aligned.all"(%n, %c) : (i32, i1) -> i32
  // CHECK-NEXT: {collective = "workgroup all", uniformity = ["divergent"]}
  %3 = spirv.GroupIAdd <Workgroup> <InclusiveScan> %n : i32
  // CHECK-NEXT: {collective = "subgroup all", uniformity = ["subgroup"]}
  %4 = gpu.subgroup_reduce add %lane uniform {} : (i32) -> i32
  llvm.return
}

// CHECK-LABEL: @assembly
llvm.func @assembly(%n: i32, %p: i64) attributes {nvvm.kernel} {
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %0 = llvm.inline_asm "{ .reg .u32 t; add.u32 t, $1, 1; // shfl\0A mul.lo.u32 $0, t, t; }", "=r,r" %n : (i32) -> i32
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %1 = llvm.inline_asm "mov.u32 $0, %laneid;", "=r" : () -> i32
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %2 = llvm.inline_asm "ld.global.L1::evict_last.b32 $0, [$1];", "=r,l" %p : (i64) -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %3 = llvm.inline_asm "add.u32 $0, $1, 1;shfl.sync.idx.b32 $0, $0, 0, 31, -1;", "=r,r" %n : (i32) -> i32
  // CHECK-NEXT: {collective = "workgroup all"}
  llvm.inline_asm has_side_effects "bar.sync 0;", "" : () -> ()
  // CHECK-NEXT: {collective = "workgroup active"}
  llvm.inline_asm has_side_effects "bar.sync 1, 64;", "" : () -> ()
  // CHECK-NEXT: {collective = "warpgroup all"}
  nvvm.inline_ptx "wgmma.fence.sync.aligned;"
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %4 = llvm.inline_asm "frobnicate $0;", "=r" : () -> i32
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %5 = llvm.inline_asm "v_add_u32 $0, $1, $1", "=v,v" %n : (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %6 = llvm.inline_asm "v_mov_b32 $0, $1 row_shr:1", "=v,v" %n : (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["subgroup"]}
  %7 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" %1 : (i32) -> i32
  // CHECK-NEXT: {collective = "workgroup all"}
  llvm.inline_asm has_side_effects "s_waitcnt lgkmcnt(0)\0As_barrier", "" : () -> ()
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %8 = llvm.inline_asm has_side_effects "", "=r,0" %1 : (i32) -> i32
  // CHECK-NEXT: uniformity = ["divergent"]}
  %9 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,=v,1" %1 : (i32) -> !llvm.struct<(i32, i32)>
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %10 = llvm.inline_asm "v_mov_b32 $0, ttmp9", "=v" : () -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %11 = llvm.inline_asm "v_add_co_u32 $0, $1, $2, $2", "=v,=s,v" %n : (i32) -> !llvm.struct<(i32, i64)>
  llvm.return
}

// CHECK-LABEL: @registers
llvm.func @registers(%n: i32, %p: !llvm.ptr, %c: i1) attributes {nvvm.kernel} {
  // Earlier assembly may have left anything in a register that it declared.
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %0 = llvm.inline_asm "add.u32 $0, t, $1;", "=r,r" %n : (i32) -> i32
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %1 = llvm.inline_asm "{ .reg .b32 t<2>, _u; mov.b32 t0, 0x1f; add.u32 _u, t0, WARP_SZ; add.u32 $0, _u, $1; }", "=r,r" %n : (i32) -> i32
  // CHECK-NEXT: uniformity = ["subgroup"]}
  %2 = llvm.inline_asm "{ .reg .pred p; setp.ne.u32 p, $1, 0; vote.sync.any.pred p, p, -1; selp.u32 $0, 1, 0, p; }", "=r,r" %0 : (i32) -> i32
  // CHECK-NEXT: uniformity = ["divergent"]}
  %3 = llvm.inline_asm "{ .reg .pred p; setp.ne.u32 p, $1, 0; vote.sync.any.pred p, p, -1; selp.u32 $0, t, 0, p; }", "=r,r" %n : (i32) -> i32
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %4 = llvm.inline_asm "", "={v0}" : () -> i32
  // CHECK-NEXT: {uniformity = ["workgroup"]}
  %5 = llvm.inline_asm "isspacep.shared::cta $0, $1;", "=b,l" %p : (!llvm.ptr) -> i1
  // The mask is the last operand, whatever kinds of output come before it.
  // CHECK-NEXT: {collective = "subgroup mask", uniformity = ["divergent"]}
  %6 = llvm.inline_asm "redux.sync.add.s32 $0, $2, $3;", "=r,=*m,r,r" %p, %n, %0 : (!llvm.ptr, i32, i32) -> i32
  // CHECK-NEXT: {collective = "subgroup mask"}
  nvvm.inline_ptx "elect.sync $0|_, $1;" ro(%n : i32) rw(%c : i1)
  llvm.return
}

// CHECK-LABEL: @amd
llvm.func @amd(%n: i32) attributes {rocdl.kernel} {
  %workgroup = llvm.mlir.constant(-1 : i32) : i32
  %cluster = llvm.mlir.constant(-3 : i32) : i32
  // CHECK: rocdl.s.barrier.signal {{.*}}collective = "workgroup all"
  rocdl.s.barrier.signal id = -1
  // CHECK-NEXT: collective = "subgroup active"
  rocdl.s.barrier.wait id = 1
  // CHECK-NEXT: collective = "workgroup all"
  llvm.call_intrinsic "llvm.amdgcn.s.barrier.signal"(%workgroup) : (i32) -> ()
  // CHECK-NEXT: collective = "subgroup active"
  llvm.call_intrinsic "llvm.amdgcn.s.barrier.signal"(%cluster) : (i32) -> ()
  // CHECK-NEXT: collective = "workgroup all"
  llvm.inline_asm has_side_effects "s_barrier_signal -1\0As_barrier_wait -1", "" : () -> ()
  // CHECK-NEXT: collective = "subgroup active"
  llvm.inline_asm has_side_effects "s_barrier_signal -3", "" : () -> ()
  // The scales come from other lanes.
  // CHECK-NEXT: {collective = "subgroup all", uniformity = ["divergent"]}
  %0 = llvm.inline_asm "v_cvt_scale_pk8_f16_fp4 $0, $1, $1", "=v,v" %n : (i32) -> vector<8xf16>
  llvm.return
}

llvm.func @__nv_aligned_device_malloc_impl(i64, i64) -> !llvm.ptr
llvm.func @__nv_cluster_barrier_wait_impl()
llvm.func @__nv_normf(i32, !llvm.ptr) -> f32

// CHECK-LABEL: @libraries
llvm.func @libraries(%n: i32, %size: i64, %p: !llvm.ptr, %x: f32) attributes {nvvm.kernel} {
  // CHECK-NEXT: uniformity = ["divergent"]}
  %0 = llvm.call @__nv_aligned_device_malloc_impl(%size, %size) : (i64, i64) -> !llvm.ptr
  // CHECK-NEXT: {collective = "cluster all"}
  llvm.call @__nv_cluster_barrier_wait_impl() : () -> ()
  // It reads memory, which the kernel may write.
  // CHECK-NEXT: {uniformity = ["divergent"]}
  %1 = llvm.call @__nv_normf(%n, %p) : (i32, !llvm.ptr) -> f32
  // CHECK-NEXT: {uniformity = ["subgroup"]}
  %2 = llvm.call_intrinsic "llvm.spv.subgroup.size"() : () -> i32
  // CHECK-NEXT: {uniformity = ["workgroup"]}
  %3 = llvm.call_intrinsic "llvm.spv.workgroup.size.i32"(%n) : (i32) -> i32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %4 = llvm.call_intrinsic "llvm.spv.ddx.f32"(%x) : (f32) -> f32
  // CHECK-NEXT: uniformity = ["divergent"]}
  %bits = "other.op"() : () -> vector<4xi32>
  // CHECK-NEXT: uniformity = ["divergent"]}
  %5 = spirv.GroupNonUniformBallotBitCount <Subgroup> <Reduce> %bits : vector<4xi32> -> i32
  llvm.return
}

// SPIR's address space 4 is generic, not constant.
// CHECK-LABEL: @generic
module attributes {llvm.target_triple = "spir64"} {
  llvm.func spir_kernelcc @generic(%global: !llvm.ptr<1>, %n: i32) {
    %p = llvm.addrspacecast %global : !llvm.ptr<1> to !llvm.ptr<4>
    %old = llvm.atomicrmw add %global, %n monotonic : !llvm.ptr<1>, i32
    // CHECK: llvm.load {{.*}}uniformity = ["divergent"]
    %0 = llvm.load %p : !llvm.ptr<4> -> i32
    llvm.return
  }
}

llvm.func @_Z27get_enqueued_num_sub_groupsv() -> i32

// CHECK-LABEL: @vendor_documented_cases
llvm.func @vendor_documented_cases(%p: !llvm.ptr, %x: f32) attributes {nvvm.kernel} {
  // CHECK-NEXT: {collective = "subgroup all"}
  llvm.inline_asm has_side_effects "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [$0], [$0], 128;", "l" %p : (!llvm.ptr) -> ()
  // CHECK-NEXT: {uniformity = ["workgroup"]}
  %0 = nvvm.read.ptx.sreg.envreg3 : i32
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %1 = llvm.inline_asm "v_trunc_f32 $0, $1", "=v,v" %x : (f32) -> f32
  // CHECK-NEXT: {collective = "subgroup active", uniformity = ["divergent"]}
  %2 = llvm.inline_asm "ds_load_tr16_b128 $0, $1", "=v,v" %0 : (i32) -> vector<4xi32>
  // CHECK-NEXT: {uniformity = ["uniform"]}
  %3 = llvm.call @_Z27get_enqueued_num_sub_groupsv() : () -> i32
  llvm.return
}
