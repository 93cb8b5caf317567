// RUN: env GPUSAFE_DEBUG=vectorize GPUSAFE_STATISTICS=1 gpusafe-opt %s --gpusafe-fold-tails \
// RUN:   -o %t.mlir 2>&1 | FileCheck %s

func.func @copy_and_sum(%a: memref<?xi32>, %b: memref<?xi32>, %n: index, %init: i32) -> i32 {
  // CHECK: [vectorize] plan for 'affine.for' at [[@LINE+6]]:12: {{.*}} 3 widened ops, 32-bit elements
  // CHECK-NEXT: access 0: 'memref.load' at [[@LINE+6]]:10, unit stride
  // CHECK-NEXT: access 1: 'memref.store' at [[@LINE+6]]:5, unit stride
  // CHECK-NEXT: recurrence 0: add reduction of i32
  // CHECK-NEXT: alias check: accesses 0 and 1
  // CHECK-NEXT: is vectorized: vectorization factor 16, interleave count 4
  %total = affine.for %i = 0 to %n iter_args(%sum = %init) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    affine.store %x, %b[%i] : memref<?xi32>
    %next = arith.addi %sum, %x : i32
    affine.yield %next : i32
  }
  // CHECK: [vectorize] 'affine.for' at [[@LINE+1]]:3 is not vectorized: {{.*}} is not a unit-stride access
  affine.for %i = 0 to %n {
    affine.store %init, %b[%i * 2] : memref<?xi32>
  }
  return %total : i32
}

// CHECK-DAG: 1 {{.*}}Number of loops vectorized
// CHECK-DAG: 1 {{.*}}Number of loops not vectorized
