// The join of the branch is empty and leads into a loop in which only a callee reads the active
// mask. Unless the join has an instruction, ptxas does not reconverge there.

// RUN: gpusafe compile %s --target sm_90 -O0 -o %t.ptx
// RUN: ptxas -arch=sm_90 -O3 %t.ptx -o %t.cubin
// RUN: nvdisasm %t.cubin | FileCheck %s

// CHECK:     BSSY B0
// CHECK:     BSYNC B0
// CHECK-NOT: BRA
// CHECK:     PMTRIG
// CHECK-NOT: BRA
// CHECK:     CALL

// A loop with no call needs no separator.
// RUN: sed '/^ *func.call/d' %s | gpusafe compile - --target sm_90 -O0 | not grep pmevent

// For stock tools, even a kernel's only loop gets a separator if the kernel has a call.
// RUN: sed '/^ *scf.for/d; /end of the first loop$/d; s/volatile %i,/volatile %one,/' %s \
// RUN:   | gpusafe compile - --target sm_90 --emit mlir | FileCheck %s --check-prefix=STOCK
// STOCK: llvm.nvvm.pm.event.mask

gpu.module @kernels {
  func.func private @record(%lanes: !llvm.ptr<1>) attributes {no_inline} {
    %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    llvm.store volatile %mask, %lanes : i32, !llvm.ptr<1>
    return
  }

  gpu.func @join_before_loop(%out: !llvm.ptr<1>, %count: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %lanes = llvm.getelementptr %out[%thread] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    %is_high = arith.cmpi ugt, %thread, %one : i32
    scf.if %is_high {
      scf.for %i = %zero to %count step %one : i32 {
        llvm.store volatile %i, %lanes : i32, !llvm.ptr<1>
      } // end of the first loop
    }
    scf.while (%i = %zero) : (i32) -> i32 {
      func.call @record(%lanes) : (!llvm.ptr<1>) -> ()
      %continues = arith.cmpi ult, %i, %count : i32
      scf.condition(%continues) %i : i32
    } do {
    ^bb0(%i: i32):
      %next = arith.addi %i, %one : i32
      scf.yield %next : i32
    }
    gpu.return
  }
}
