// RUN: gpusafe-opt %s --gpusafe-reduce-divisions --remarks-filter='gpusafe.*' -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DIVIDE --implicit-check-not='division replaced'
// RUN: gpusafe-opt %s --gpusafe-create-variants --gpusafe-narrow-indices \
// RUN:   | FileCheck %s --check-prefix=NARROW

gpu.module @kernels {
  gpu.func @divisions(%x: memref<?xi32>, %count: i32, %divisor: i32) kernel {
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %i = gpu.thread_id x
    %value = memref.load %x[%i] : memref<?xi32>
    // DIVIDE: [[@LINE+1]]:{{.*}} neither invariant in a loop
    %outside = arith.divui %value, %divisor : i32
    %first = scf.for %j = %c1 to %count step %c1 iter_args(%partial = %outside) -> i32 : i32 {
      // DIVIDE: [[@LINE+1]]:{{.*}} neither invariant in a loop
      %varying = arith.divui %partial, %j : i32
      // DIVIDE: [[@LINE+1]]:{{.*}}the whole division is loop-invariant
      %invariant = arith.remui %value, %divisor : i32
      // DIVIDE: [[@LINE+1]]:{{.*}} hoists the reciprocal of a 32-bit divisor itself
      %narrow = arith.divui %varying, %divisor : i32
      %power = arith.shli %c1, %divisor : i32
      %shifted = arith.divui %narrow, %power : i32
      %by_constant = arith.divui %shifted, %c3 : i32
      %next = arith.addi %by_constant, %invariant : i32
      scf.yield %next : i32
    }
    %second = scf.for %j = %c1 to %c3 step %c1 iter_args(%partial = %first) -> i32 : i32 {
      // DIVIDE: [[@LINE+1]]:{{.*}} too few iterations
      %next = arith.divui %partial, %divisor : i32
      scf.yield %next : i32
    }
    memref.store %second, %x[%i] : memref<?xi32>
    gpu.return
  }

  // Only %small gets a 32-bit offset, under a condition on its size.
  // NARROW-LABEL: gpu.func @spans_variant0(
  // NARROW-SAME: %[[SMALL:[^:]*]]: memref<?xf32>, %[[HUGE:[^:]*]]: memref<4x1073741824xf32>,
  // NARROW-SAME: %[[REVERSED:[^:]*]]: memref<?xf32, strided<[-1], offset: ?>>
  // NARROW-SAME: ["le", ["size", 0, 0], 2145386495]
  // NARROW: memref.load %[[HUGE]][%{{[^,]*}}, %{{.*}}]
  // NARROW: memref.store %{{.*}}, %[[REVERSED]][
  // An access to a buffer may be out of bounds.
  // NARROW: memref.store %{{.*}}, %{{.*}}[%{{[^,]*}}, %{{.*}}] : memref<4x8xf32, 7>
  gpu.func @spans(%small: memref<?xf32>, %huge: memref<4x1073741824xf32>,
                  %reversed: memref<?xf32, strided<[-1], offset: ?>>, %divisor: index,
                  %buffer: memref<4x8xf32, 7>) kernel {
    %i = gpu.global_id x
    %row = arith.divui %i, %divisor : index
    %value = memref.load %huge[%row, %i] : memref<4x1073741824xf32>
    memref.store %value, %small[%i] : memref<?xf32>
    memref.store %value, %reversed[%i] : memref<?xf32, strided<[-1], offset: ?>>
    memref.store %value, %buffer[%row, %i] : memref<4x8xf32, 7>
    gpu.return
  }
}
