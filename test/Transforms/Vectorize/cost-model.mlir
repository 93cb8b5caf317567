// The cost model: the configuration for each CPU, and the loops that are left to LLVM.

// DEFINE: %{fold} = gpusafe-opt %s --remarks-filter=gpusafe-fold-tails -o /dev/null --gpusafe-fold-tails
// RUN: %{fold}=target=znver4 2>&1 | FileCheck %s --check-prefixes=X86,AVX512,FAST
// RUN: %{fold}=target=haswell 2>&1 | FileCheck %s --check-prefixes=X86,AVX2,FAST
// RUN: %{fold}=target=znver3 2>&1 | FileCheck %s --check-prefixes=X86,AVX2,SLOW
// RUN: %{fold}=target=x86-64-v3 2>&1 | FileCheck %s --check-prefixes=X86,AVX2,SLOW
// RUN: %{fold}=target=aarch64 2>&1 | FileCheck %s --check-prefix=OTHER --implicit-check-not=Passed
// OTHER: the cost model covers only x86 CPUs

// The pass runs by default from -O2.
// RUN: gpusafe compile %s --target znver4 --emit mlir | grep -q masked.load
// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm=chip=znver4 | grep -q masked.load
// RUN: gpusafe compile %s --target znver4 --emit mlir -O1 | not grep vector
// RUN: gpusafe compile %s --target znver4 --emit mlir --no-fold-tails | not grep vector
// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm='chip=znver4 fold-tails=false' | not grep vector

// With predicate registers the latch select is free, and the loop carries it. Otherwise the next
// iteration uses the unmasked sum.
// RUN: gpusafe-opt %s --gpusafe-fold-tails='target=znver4 shape=masked' \
// RUN:   | FileCheck %s --check-prefixes=LATCH,KEPT
// RUN: gpusafe-opt %s --gpusafe-fold-tails='target=x86-64-v3 shape=masked' \
// RUN:   | FileCheck %s --check-prefixes=LATCH,DROPPED
// LATCH: vector.maskedload
// LATCH-NEXT: llvm.freeze
// LATCH-NEXT: %[[SUM:.*]] = arith.addi %[[OLD:[^,]*]],
// LATCH-NEXT: %[[RESULT:.*]] = arith.select %{{.*}}, %[[SUM]], %[[OLD]]
// KEPT-NEXT: scf.yield %[[RESULT]] :
// DROPPED-NEXT: scf.yield %[[RESULT]], %[[SUM]] :

// RUN: not gpusafe-opt %s --gpusafe-fold-tails=shape=round 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error: option 'shape' is 'round'; expected masked, loop, steps or overlap
// RUN: not gpusafe-opt %s --gpusafe-fold-tails=lanes=65 2>&1 | FileCheck %s --check-prefix=LANES
// LANES: error: option 'lanes' is '65'; expected 2 to 64

func.func @i32_elements(%a: memref<?xi32>, %n: index, %init: i32) {
  // AVX512: :[[@LINE+2]]:8: remark: [Passed] {{.*}}vectorization factor 16, interleave count 4, shape 'steps'
  // AVX2: :[[@LINE+1]]:8: remark: [Passed] {{.*}}vectorization factor 8, interleave count 4, shape 'steps'
  %0 = affine.for %i = 0 to %n iter_args(%sum = %init) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %next = arith.addi %sum, %x : i32
    affine.yield %next : i32
  }
  // X86: :[[@LINE+1]]:8: remark: [Missed] {{.*}}LLVM knows the trip count
  %1 = affine.for %i = 0 to 100 iter_args(%sum = %init) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %next = arith.addi %sum, %x : i32
    affine.yield %next : i32
  }
  // X86: :[[@LINE+1]]:8: remark: [Missed] {{.*}}it has no unit-stride load
  %2 = affine.for %i = 0 to %n iter_args(%sum = %init) -> i32 {
    %x = arith.index_cast %i : index to i32
    %next = arith.addi %sum, %x : i32
    affine.yield %next : i32
  }
  // X86: :[[@LINE+1]]:8: remark: [Missed] {{.*}}would scalarize 'arith.divsi'
  %3 = affine.for %i = 0 to %n iter_args(%sum = %init) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %q = arith.divsi %init, %x : i32
    %next = arith.addi %sum, %q : i32
    affine.yield %next : i32
  }
  // X86: :[[@LINE+1]]:8: remark: [Missed] {{.*}}depend only on the last iteration
  %4 = affine.for %i = 0 to %n iter_args(%last = %init) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    affine.yield %x : i32
  }
  // X86: :[[@LINE+1]]:3: remark: [Missed] {{.*}}'arith.trunci' at {{.*}} truncates i64
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<?xi32>
    %wide = arith.extui %x : i32 to i64
    %sum = arith.addi %wide, %wide : i64
    %y = arith.trunci %sum : i64 to i32
    affine.store %y, %a[%i] : memref<?xi32>
  }
  return
}

func.func @i8_elements(%a: memref<?xi8>, %n: index, %init: i8) -> i8 {
  // AVX512: :[[@LINE+2]]:8: remark: [Passed] {{.*}}vectorization factor 64, interleave count 4, shape 'steps'
  // AVX2: :[[@LINE+1]]:8: remark: [Passed] {{.*}}vectorization factor 32, interleave count 4, shape 'overlap'
  %0 = affine.for %i = 0 to %n iter_args(%sum = %init) -> i8 {
    %x = affine.load %a[%i] : memref<?xi8>
    %next = arith.xori %sum, %x : i8
    affine.yield %next : i8
  }
  // AVX512: :[[@LINE+2]]:3: remark: [Passed]
  // AVX2: :[[@LINE+1]]:3: remark: [Missed] {{.*}}this CPU cannot mask 8-bit elements
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<?xi8>
    %y = arith.xori %x, %init : i8
    affine.store %y, %a[%i] : memref<?xi8>
  }
  return %0 : i8
}

func.func @stores(%a: memref<?xi32>, %n: index, %key: i32) -> i32 {
  // FAST: :[[@LINE+2]]:3: remark: [Passed]
  // SLOW: :[[@LINE+1]]:3: remark: [Missed] {{.*}}needs a masked store, which may be slow on this CPU
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<?xi32>
    %y = arith.xori %x, %key : i32
    affine.store %y, %a[%i] : memref<?xi32>
  }
  // X86: :[[@LINE+1]]:8: remark: [Passed]
  %0 = affine.for %i = 0 to %n iter_args(%last = %key) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %y = arith.xori %x, %key : i32
    affine.store %y, %a[%i] : memref<?xi32>
    %found = arith.cmpi sgt, %x, %key : i32
    %j = arith.index_cast %i : index to i32
    %next = arith.select %found, %j, %last : i32
    affine.yield %next : i32
  }
  return %0 : i32
}
