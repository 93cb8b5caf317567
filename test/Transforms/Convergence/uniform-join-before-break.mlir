// Lanes leave this loop in different iterations, each after a ballot that it
// executes alone. The join after the ballot is uniform, but a jump threaded past
// it would take the ballot out of the loop, where all lanes may reconverge.

// DEFINE: %{run} = gpusafe run --grid 1 --block 4 --subgroup-size 32 --meet-early
// RUN: %{run} %s 1
// RUN: gpusafe-opt %s --gpusafe-thread-jumps -o %t.mlir && %{run} %t.mlir 1
// RUN: gpusafe compile %s --target gfx1100 --emit llvm -o %t.ll && %{run} %t.ll 1
// RUN: gpusafe compile %s --target gfx1100 --emit llvm --no-protect -o %t.ll
// RUN: not %{run} %t.ll 1 2>&1 | FileCheck %s
// CHECK: error: {{.*}}trap

gpu.module @kernels {
  gpu.func @kernel(%votes: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %true = arith.constant true
    %false = arith.constant false
    %lane = rocdl.workitem.id.x : i32
    %lane_bit = arith.shli %one, %lane : i32
    cf.br ^head(%zero : i32)
  ^head(%i: i32):
    rocdl.s.sleep 1
    %is_selected = arith.cmpi eq, %i, %lane : i32
    cf.cond_br %is_selected, ^selected, ^latch
  ^selected:
    %takes_vote = arith.cmpi sle, %votes, %one : i32
    cf.cond_br %takes_vote, ^vote, ^wait
  ^vote:
    %ballot = rocdl.ballot %true : i32
    cf.br ^join(%true, %ballot : i1, i32)
  ^wait:
    rocdl.s.sleep 2
    cf.br ^join(%false, %lane_bit : i1, i32)
  ^join(%leaves: i1, %observed: i32):
    cf.cond_br %leaves, ^done, ^latch
  ^latch:
    %next = arith.addi %i, %one : i32
    cf.br ^head(%next : i32)
  ^done:
    %wrong = arith.cmpi ne, %observed, %lane_bit : i32
    scf.if %wrong {
      llvm.intr.trap
    }
    gpu.return
  }
}
