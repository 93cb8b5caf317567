// RUN: gpusafe-opt %s --gpusafe-protect -o %t && FileCheck %s --implicit-check-not=gpusafe.reconverge < %t
// RUN: gpusafe-opt %t --gpusafe-protect | diff %t -
// RUN: gpusafe-opt %s --gpusafe-protect --remarks-filter=gpusafe-protect -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

gpu.module @m {
  // CHECK-LABEL: @wraps
  // CHECK-SAME: convergent
  gpu.func @wraps(%x: i32, %p: i1) kernel {
    // CHECK: %[[MASK:.*]] = gpusafe.convergent subgroup active -> i32 {
    // CHECK-NEXT: llvm.nvvm.activemask
    %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    // CHECK: gpusafe.convergent subgroup mask(%[[MASK]] : i32) -> i32 {
    // CHECK-NEXT: nvvm.vote.sync ballot %[[MASK]]
    %0 = nvvm.vote.sync ballot %mask, %p -> i32
    // CHECK: gpusafe.convergent workgroup all {
    // CHECK-NEXT: gpu.barrier
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: @only_needed_markers
  gpu.func @only_needed_markers(%uniform: i1, %x: i32) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tid = gpu.thread_id x
    %first = arith.cmpi eq, %tid, %c0 : index
    // CHECK: scf.if %arg0
    scf.if %uniform {
    }
    // REMARK: protect.mlir:[[@LINE+4]]:5: remark: {{.*}}protect.mlir{{.*}}:[[@LINE-5]]:12
    // CHECK: scf.if
    // CHECK-NEXT: }
    // CHECK-NEXT: gpusafe.reconverge
    scf.if %first {
    }
    // CHECK: scf.for
    // CHECK-NEXT: }
    // CHECK-NEXT: gpusafe.reconverge
    scf.for %i = %c0 to %tid step %c1 {
    }
    // CHECK: gpu.barrier
    gpu.barrier
    scf.if %first {
    }
    gpu.return
  }

  // A subgroup-uniform branch needs no marker before a subgroup collective.
  // CHECK-LABEL: @scopes
  gpu.func @scopes(%x: i32) kernel {
    %warp = gpu.subgroup_id : index
    %odd = arith.index_cast %warp : index to i1
    // CHECK: gpusafe.reconverge
    // CHECK: gpu.barrier
    scf.if %odd {
    }
    gpu.barrier
    scf.if %odd {
    }
    %0 = gpu.subgroup_reduce add %x : (i32) -> i32
    gpu.return
  }

  // The join reaches the collective in the next iteration, or after the return.
  // CHECK-LABEL: @back_edge
  gpu.func @back_edge(%n: index, %u: i1) kernel {
    %d = gpusafe.nonuniform %u : i1
    scf.for %i = %n to %n step %n {
      gpu.barrier
      // CHECK: scf.if
      // CHECK: gpusafe.reconverge
      scf.if %d {
      }
    }
    gpu.return
  }

  // CHECK-LABEL: @branches
  // CHECK-NOT: convergent
  // CHECK: gpusafe.reconverge
  func.func private @branches(%c: i1) {
    scf.if %c {
    }
    return
  }

  // CHECK-LABEL: @syncs() attributes {convergent}
  llvm.func @syncs() {
    gpu.barrier
    llvm.return
  }

  // CHECK-LABEL: @calls
  gpu.func @calls(%u: i1) kernel {
    %d = gpusafe.nonuniform %u : i1
    // CHECK-NOT: gpusafe.convergent
    // CHECK: func.call @branches
    func.call @branches(%d) : (i1) -> ()
    // CHECK-NEXT: gpusafe.convergent workgroup active {
    // CHECK-NEXT: llvm.call @syncs() {convergent}
    llvm.call @syncs() : () -> ()
    gpu.return
  }

  // CHECK-LABEL: @cfg
  gpu.func @cfg(%u: i1) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.cond_br %d, ^leave, ^loop
  ^leave:
    gpu.return
  // No marker here: an early return needs none, and one would block unrolling.
  ^loop:
    cf.cond_br %d, ^arm, ^latch
  ^arm:
    cf.br ^latch
  // CHECK: gpusafe.reconverge
  // CHECK-NEXT: cf.cond_br
  ^latch:
    cf.cond_br %d, ^loop, ^exit
  // CHECK: gpusafe.reconverge
  // CHECK-NEXT: gpusafe.convergent
  ^exit:
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: @two_returns
  func.func private @two_returns(%c: i1) {
    cf.cond_br %c, ^one, ^other
  ^one:
    return
  ^other:
    return
  }

  // CHECK-LABEL: @returns_reconverge
  // CHECK: call @two_returns
  // CHECK-NEXT: gpusafe.reconverge
  gpu.func @returns_reconverge(%u: i1) kernel {
    %d = gpusafe.nonuniform %u : i1
    func.call @two_returns(%d) : (i1) -> ()
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: @collective_with_a_region
  // CHECK: gpu.warp_execute_on_lane_0
  // CHECK: gpusafe.reconverge
  gpu.func @collective_with_a_region() kernel {
    %lane = gpu.lane_id
    gpu.warp_execute_on_lane_0(%lane)[32] {}
    gpu.barrier
    gpu.return
  }
}

// Host code is not changed.
// CHECK-LABEL: func.func @host
// CHECK-NEXT: call @elsewhere
func.func @host() {
  func.call @elsewhere() : () -> ()
  return
}
func.func private @elsewhere()
