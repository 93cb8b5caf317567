// The join of a structured op before a loop exit gets a marker, like a join of blocks.
// RUN: gpusafe compile %s --target gfx942 --emit mlir | FileCheck %s

// CHECK-COUNT-2: pin =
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
    %leaves, %observed = scf.if %takes_vote -> (i1, i32) {
      %ballot = rocdl.ballot %true : i32
      scf.yield %true, %ballot : i1, i32
    } else {
      rocdl.s.sleep 2
      scf.yield %false, %lane_bit : i1, i32
    }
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
