// LLVM can prove that the return is always taken. Unless that is hidden, the read of the active mask
// leaves the loop, and lanes of different iterations execute it together.
// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.zeros(32, 'i4'))"
// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: gpusafe run %s --grid 1 --block 32 %t.npy --against %t.ll --meet-early
// RUN: gpusafe compile %s --target sm_90 --emit llvm --no-protect -o %t.stock.ll
// RUN: not gpusafe run %s --grid 1 --block 32 %t.npy --against %t.stock.ll --meet-early
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --implicit-check-not annotation
// RUN: gpusafe compile %s --target sm_90 -O0 | FileCheck %s --implicit-check-not annotation

// CHECK: activemask

gpu.module @m {
  gpu.func @waterfall(%out: memref<32xi32>) kernel {
    %tid = gpu.thread_id x
    %lane = arith.index_cast %tid : index to i32
    %c3 = arith.constant 3 : i32
    %c4 = arith.constant 4 : i32
    %key = arith.andi %lane, %c3 : i32
    cf.br ^loop
  ^loop:
    %first = gpu.subgroup_broadcast %key, first_active_lane : i32
    %is_selected = arith.cmpi eq, %first, %key : i32
    cf.cond_br %is_selected, ^serve, ^latch
  ^serve:
    %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    memref.store %mask, %out[%tid] : memref<32xi32>
    %done = arith.cmpi ult, %key, %c4 : i32
    cf.cond_br %done, ^exit, ^latch
  ^latch:
    cf.br ^loop
  ^exit:
    gpu.return
  }
}
