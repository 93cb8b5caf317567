// No stock pass moves or merges an op whose meaning depends on its position.
// RUN: gpusafe-opt %s --inline --canonicalize=region-simplify=aggressive --cse \
// RUN:   --loop-invariant-code-motion --control-flow-sink | FileCheck %s

func.func private @assumption(%x: i32) -> i32 {
  %0 = gpusafe.assume_uniform subgroup %x : i32
  return %0 : i32
}

// A value may be uniform within each arm but not across both.
// CHECK-LABEL: @opposite_arms
// CHECK: cf.cond_br
// CHECK-COUNT-2: gpusafe.assume_uniform
func.func @opposite_arms(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^left, ^right
^left:
  %0 = func.call @assumption(%x) : (i32) -> i32
  return %0 : i32
^right:
  %1 = func.call @assumption(%x) : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: @two_joins
// CHECK: cf.cond_br
// CHECK-COUNT-2: gpusafe.reconverge
func.func @two_joins(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  gpusafe.reconverge
  return
^right:
  gpusafe.reconverge
  return
}

// CHECK-LABEL: @stays_in_loop
// CHECK: scf.for
// CHECK-NEXT: gpusafe.assume_uniform
// CHECK-NEXT: gpusafe.convergent
// CHECK: scf.if
func.func @stays_in_loop(%c: i1, %x: i32, %n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %0 = gpusafe.assume_uniform subgroup %x : i32
    %1 = gpusafe.convergent subgroup active -> i32 {
      %first = gpu.subgroup_broadcast %0, first_active_lane : i32
      gpusafe.yield %first : i32
    }
    scf.if %c {
      memref.store %1, %out[] : memref<i32>
    }
  }
  return
}
