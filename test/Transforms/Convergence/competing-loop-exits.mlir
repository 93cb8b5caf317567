// Both exits of the loop do some work and return, and only the second reads the active mask. ptxas
// would reconverge at the first, so both go through one block.

// RUN: gpusafe compile %s --target sm_90 --emit bin -o %t.cubin
// RUN: nvdisasm %t.cubin | FileCheck %s

// CHECK:      WARPSYNC
// CHECK:      BSYNC
// CHECK:      BRA `([[EXIT:.L_x_[0-9]+]])
// CHECK:      [[EXIT]]:
// CHECK-NEXT: BSYNC
// CHECK:      VOTE.ANY

// RUN: %python -c "import numpy as np; np.save('%t.out.npy', np.ones(32, 'i4')); \
// RUN:   np.save('%t.in.npy', np.resize(np.int32([3, 1, 0, 2, -1, 1, 0]), 40))"
// RUN: gpusafe run %s --grid 1 --block 32 %t.out.npy %t.in.npy --target sm_90 --against-compiled

// An exit that only returns does not compete.
// RUN: sed '/llvm.store .product/d' %s | gpusafe compile - --target sm_90 --emit llvm \
// RUN:   | not grep loop.exit.guard
// RUN: gpusafe compile %s --target sm_90 --emit llvm | grep loop.exit.guard

gpu.module @kernels {
  gpu.func @competing_loop_exits(%out: !llvm.ptr<1>, %in: !llvm.ptr<1>) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %result = llvm.getelementptr %out[%thread] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    cf.br ^header(%thread : i32)
  ^header(%i: i32):
    %address = llvm.getelementptr %in[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    %count = llvm.load %address : !llvm.ptr<1> -> i32
    %is_invalid = arith.cmpi slt, %count, %zero : i32
    cf.cond_br %is_invalid, ^report, ^body
  ^body:
    %is_one = arith.cmpi eq, %count, %one : i32
    scf.if %is_one {
      %lanes = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      %ballot = nvvm.vote.sync ballot %lanes, %is_one -> i32
      llvm.store volatile %ballot, %result : i32, !llvm.ptr<1>
    }
    %is_last = arith.cmpi eq, %count, %zero : i32
    cf.cond_br %is_last, ^vote, ^latch
  ^latch:
    llvm.store volatile %i, %result : i32, !llvm.ptr<1>
    %next = arith.addi %i, %one : i32
    cf.br ^header(%next : i32)
  ^report:
    %old = llvm.load %result : !llvm.ptr<1> -> i32
    %product = arith.muli %old, %i : i32
    llvm.store %product, %result : i32, !llvm.ptr<1>
    gpu.return
  ^vote:
    %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    llvm.store volatile %mask, %result : i32, !llvm.ptr<1>
    gpu.return
  }
}
