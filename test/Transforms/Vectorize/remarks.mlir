// RUN: gpusafe-opt %s --gpusafe-fold-tails --remarks-filter=gpusafe-fold-tails -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:
// RUN: gpusafe-opt %s --gpusafe-fold-tails -o /dev/null 2>&1 | count 0

!floats = memref<?xf32>
func.func private @opaque(f32)

func.func @memory(%a: !floats, %b: !floats, %strided: memref<?xf32, strided<[2]>>,
                  %bits: memref<?xi1>, %wide: memref<?xi1024>, %indices: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  // CHECK: :[[@LINE+1]]:3: remark: [Passed] {{.*}}vectorization factor 16, interleave count 4, shape 'steps', run-time alias checks: 1
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : !floats
    memref.store %x, %b[%i] : !floats
  }
  %fresh = memref.alloc(%n) : !floats
  // CHECK: :[[@LINE+1]]:3: remark: [Passed] {{.*}}run-time alias checks: 0
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : !floats
    memref.store %x, %fresh[%i] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Passed] {{.*}}run-time alias checks: 0
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i + 1] : !floats
    affine.store %x, %a[%i] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'memref.load' at [[@LINE+2]]:10 and 'memref.store' at [[@LINE+3]]:5 have a loop-carried dependence; their distance in elements is 1
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : !floats
    affine.store %x, %a[%i + 1] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'memref.load' at {{.*}} is not a unit-stride access
  scf.for %i = %c0 to %n step %c2 {
    %x = memref.load %a[%i] : !floats
    memref.store %x, %fresh[%i] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'memref.load' at {{.*}} is not a unit-stride access
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %strided[%i] : memref<?xf32, strided<[2]>>
    memref.store %x, %fresh[%i] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'memref.store' at {{.*}} is not a unit-stride access
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : !floats
    %j = memref.load %indices[%i] : memref<?xindex>
    memref.store %x, %fresh[%j] : !floats
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}has element type i1;
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %bits[%i] : memref<?xi1>
    memref.store %x, %bits[%i] : memref<?xi1>
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}has element type i1024;
  scf.for %i = %c0 to %n step %c1 {
    %unused = memref.load %wide[%i] : memref<?xi1024>
  }
  // CHECK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'func.call' at {{.*}} has no vector form
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : !floats
    func.call @opaque(%x) : (f32) -> ()
  }
  return
}

func.func @carried(%a: !floats, %b: !floats, %n: index, %init: f32) {
  // CHECK: :[[@LINE+1]]:8: remark: [Missed] {{.*}}lacks 'reassoc'
  %0 = affine.for %i = 0 to %n iter_args(%sum = %init) -> f32 {
    %x = affine.load %a[%i] : !floats
    %next = arith.addf %sum, %x fastmath<nnan, ninf, nsz, contract> : f32
    affine.yield %next : f32
  }
  // CHECK: :[[@LINE+1]]:8: remark: [Missed] {{.*}}depends on an intermediate value of a recurrence
  %1 = affine.for %i = 0 to %n iter_args(%sum = %init) -> f32 {
    %x = affine.load %a[%i] : !floats
    %next = arith.addf %sum, %x fastmath<fast> : f32
    affine.store %next, %b[%i] : !floats
    affine.yield %next : f32
  }
  // CHECK: :[[@LINE+1]]:8: remark: [Missed] {{.*}}is not an induction, a reduction or a selection
  %2 = affine.for %i = 0 to %n iter_args(%horner = %init) -> f32 {
    %x = affine.load %a[%i] : !floats
    %next = math.fma %horner, %init, %x fastmath<fast> : f32
    affine.yield %next : f32
  }
  // A NaN element replaces the maximum so far, so the result depends on the order.
  // CHECK: :[[@LINE+1]]:8: remark: [Missed] {{.*}}is not an induction, a reduction or a selection
  %3 = affine.for %i = 0 to %n iter_args(%best = %init) -> f32 {
    %x = affine.load %a[%i] : !floats
    %keeps = arith.cmpf ogt, %best, %x : f32
    %next = arith.select %keeps, %best, %x : f32
    affine.yield %next : f32
  }
  // CHECK: :[[@LINE+1]]:8: remark: [Missed] {{.*}}'gpu.subgroup_broadcast' at {{.*}} has no vector form
  %4 = affine.for %i = 0 to %n iter_args(%best = %init) -> f32 {
    %x = affine.load %a[%i] : !floats
    %first = gpu.subgroup_broadcast %init, first_active_lane : f32
    %y = arith.mulf %x, %first : f32
    %next = arith.maximumf %best, %y : f32
    affine.yield %next : f32
  }
  return
}
