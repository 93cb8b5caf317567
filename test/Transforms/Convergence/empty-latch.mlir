// The latch contains only the join. If llc gave each arm its own branch to the
// header, ptxas would take those for nested loops, and the arms would not reconverge.

// RUN: gpusafe compile %s --target sm_90 | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 --emit mlir | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 | llc -mcpu=sm_90 | FileCheck %s

// CHECK-COUNT-1: pmevent.mask
// CHECK-NOT:     pmevent.mask

gpu.module @kernels {
  gpu.func @poll(%flags: !llvm.ptr<1>, %lanes: !llvm.ptr<1>) kernel {
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %flag = llvm.getelementptr %flags[%thread] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    scf.while : () -> (i32, i32) {
      %mask = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
      %value = llvm.load volatile %flag : !llvm.ptr<1> -> i32
      %continues = arith.cmpi ne, %value, %two : i32
      scf.condition(%continues) %mask, %value : i32, i32
    } do {
    ^bb0(%mask: i32, %value: i32):
      %is_set = arith.cmpi eq, %value, %one : i32
      scf.if %is_set {
        llvm.store volatile %mask, %lanes : i32, !llvm.ptr<1>
      }
      scf.yield
    }
    gpu.return
  }
}
