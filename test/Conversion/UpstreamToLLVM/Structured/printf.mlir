// Each argument of gpu.printf has the type that its format reads.

// RUN: gpusafe run %s --grid 1 --block 1 3 -2 | FileCheck %s
// RUN: gpusafe compile %s --target sm_80 --emit llvm -O0 -o %t.ll
// RUN: gpusafe run %t.ll --grid 1 --block 1 3 -2 | FileCheck %s
// CHECK-COUNT-3: 3 -2 254 1 -2 100% 3 1.50

// The buffer of the arguments is not allocated in the loop.
// RUN: gpusafe compile %s --target sm_80 | FileCheck %s --check-prefix=PTX
// PTX-NOT: alloca.
// PTX: ret;

gpu.module @device {
  gpu.func @print(%count: index, %byte: i8) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %true = arith.constant true
    %small = arith.constant 1.5 : bf16
    scf.for %i = %c0 to %count step %c1 {
      gpu.printf "%d %d %u %d %lld 100%% %lu %.2f\n", %count, %byte, %byte, %true, %byte, %count, %small
          : index, i8, i8, i1, i8, index, bf16
    }
    gpu.return
  }
}
