// Each iteration of the outer loop starts with a waterfall loop, whose threads leave
// one key at a time and must wait for the others before the second activemask.

// RUN: gpusafe compile %s --target sm_90 --emit bin -o %t.cubin
// RUN: nvdisasm %t.cubin | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 --emit mlir | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 | llc -mcpu=sm_90 -o %t.ptx
// RUN: ptxas -arch=sm_90 %t.ptx -o %t.cubin && nvdisasm %t.cubin | FileCheck %s

// CHECK:      SHFL.IDX
// CHECK:      @{{!?P[0-9]}} BRA
// CHECK-NEXT: BSYNC
// CHECK:      {{VOTEU?}}.ANY

// Without the pmevent instruction, ptxas merges the two loops.
// RUN: sed '/pmevent/d' %t.ptx > %t.bare.ptx
// RUN: ptxas -arch=sm_90 %t.bare.ptx -o %t.cubin
// RUN: nvdisasm %t.cubin | FileCheck %s --check-prefix=MERGED

// MERGED:     SHFL.IDX
// MERGED-NOT: BSYNC
// MERGED:     {{VOTEU?}}.ANY

gpu.module @m {
  gpu.func @nest(%out: !llvm.ptr<1>) kernel {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %c31 = arith.constant 31 : i32
    %lane = nvvm.read.ptx.sreg.tid.x : i32
    %address = llvm.getelementptr %out[%lane] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    %key = arith.andi %lane, %c3 : i32
    %trips = scf.while (%trip = %c0) : (i32) -> i32 {
      scf.while : () -> () {
        %active = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
        %first = "llvm.intr.cttz"(%active) <{is_zero_poison = true}> : (i32) -> i32
        %served = nvvm.shfl.sync idx %active, %key, %first, %c31 : i32 -> i32
        %waiting = arith.cmpi ne, %served, %key : i32
        scf.condition(%waiting)
      } do {
        scf.yield
      }
      %lanes = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      llvm.store volatile %lanes, %address : i32, !llvm.ptr<1>
      %more = arith.cmpi ult, %trip, %lane : i32
      scf.condition(%more) %trip : i32
    } do {
    ^bb0(%trip: i32):
      llvm.store volatile %trip, %address : i32, !llvm.ptr<1>
      %next = arith.addi %trip, %c1 : i32
      scf.yield %next : i32
    }
    gpu.return
  }
}
