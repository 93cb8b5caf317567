// The arms of a branch reconverge at the end of each iteration. If that join is empty, llc gives each
// arm its own back edge, and ptxas compiles those as two nested loops.

// RUN: gpusafe compile %s --target sm_90 --emit bin -o %t.cubin
// RUN: nvdisasm %t.cubin | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: %python -c "import numpy; numpy.save('%t.npy', -numpy.ones(32, 'i4'))"
// RUN: gpusafe run %s --grid 1 --block 32 %t.npy --against %t.ll

// CHECK:      [[HEADER:\.L_x_[0-9]+]]:
// CHECK-NOT:  BRA `([[HEADER]])
// CHECK:      PMTRIG
// CHECK:      BRA `([[HEADER]])
// CHECK-NOT:  BRA `([[HEADER]])

gpu.module @m {
  gpu.func @two_arms(%out: !llvm.ptr<1>) kernel {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %tid = nvvm.read.ptx.sreg.tid.x : i32
    %address = llvm.getelementptr %out[%tid] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    cf.br ^loop
  ^loop:
    %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    %old = llvm.atomicrmw add %address, %mask monotonic : !llvm.ptr<1>, i32
    %big = arith.cmpi sgt, %old, %tid : i32
    scf.if %big {
      %0 = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      llvm.store %0, %address : i32, !llvm.ptr<1>
    }
    %done = arith.cmpi slt, %old, %c0 : i32
    cf.cond_br %done, ^exit, ^body
  ^body:
    %bit = arith.andi %old, %c1 : i32
    %odd = arith.cmpi ne, %bit, %c0 : i32
    scf.if %odd {
      %0 = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      %c31 = arith.constant 31 : i32
      %1 = nvvm.shfl.sync idx %0, %old, %c1, %c31 : i32 -> i32
      llvm.store %1, %address : i32, !llvm.ptr<1>
    } else {
      %0 = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      llvm.store %0, %out : i32, !llvm.ptr<1>
    }
    cf.br ^loop
  ^exit:
    gpu.return
  }
}
