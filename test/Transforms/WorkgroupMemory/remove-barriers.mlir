// --gpusafe-remove-barriers erases the barriers that order no two accesses, and no others.

// RUN: gpusafe-opt %s --gpusafe-remove-barriers=target=sm_90 -o %t.mlir
// RUN: FileCheck %s --input-file %t.mlir --implicit-check-not gpu.barrier

// The interpreter reports a race if a needed barrier is missing.
// RUN: %launch %t.mlir --kernel back_edge --grid 1 int32[64] | FileCheck %s --check-prefix VALUES
// VALUES: array: 126 124 122 {{.*}} 2 0;
// VALUES-NEXT: exit 0

// A variant may require that its buffers are disjoint. In place, the original runs.
// RUN: gpusafe-opt %s --gpusafe-create-variants --gpusafe-remove-barriers=target=sm_90 \
// RUN:   | FileCheck %s --check-prefix VARIANT
// VARIANT: gpu.func @may_overlap{{.+}}gpusafe.variant
// VARIANT-NOT: gpu.barrier
// VARIANT: gpu.return

!shared = memref<64xi32, #gpu.address_space<workgroup>>
!global = memref<?xi32>

gpu.module @kernels {
  // CHECK-LABEL: @own_element
  gpu.func @own_element(%x: !global) workgroup(%s: !shared) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %block = gpu.block_id x
    %c64 = arith.constant 64 : index
    %base = arith.muli %block, %c64 : index
    %i = arith.addi %base, %t : index
    %v = memref.load %x[%i] : !global
    memref.store %v, %s[%t] : !shared
    gpu.barrier
    %w = memref.load %s[%t] : !shared
    memref.store %w, %x[%i] : !global
    gpu.barrier
    gpu.return
  }

  // The threads of different rows have the same x.
  // CHECK-LABEL: @two_rows
  // CHECK: gpu.barrier
  gpu.func @two_rows(%v: i32, %out: memref<?x?xi32>) workgroup(%s: !shared) kernel attributes {known_block_size = array<i32: 64, 2, 1>} {
    %t = gpu.thread_id x
    %row = gpu.thread_id y
    %c0 = arith.constant 0 : index
    %is_first = arith.cmpi eq, %row, %c0 : index
    scf.if %is_first {
      memref.store %v, %s[%t] : !shared
    }
    gpu.barrier
    %w = memref.load %s[%t] : !shared
    memref.store %w, %out[%row, %t] : memref<?x?xi32>
    gpu.return
  }

  // One of two adjacent barriers stays. The last orders the load before the next store.
  // CHECK-LABEL: @back_edge
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.load
  // CHECK-NEXT: gpu.barrier
  gpu.func @back_edge(%out: !global) workgroup(%s: !shared) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c63 = arith.constant 63 : index
    %mirror = arith.subi %c63, %t : index
    %v = arith.index_cast %t : index to i32
    %zero = arith.constant 0 : i32
    %total = scf.for %k = %c0 to %c2 step %c1 iter_args(%sum = %zero) -> i32 {
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      gpu.barrier
      %w = memref.load %s[%mirror] : !shared
      gpu.barrier
      %next = arith.addi %sum, %w : i32
      scf.yield %next : i32
    }
    memref.store %total, %out[%t] : !global
    gpu.return
  }

  // CHECK-LABEL: @distinct_buffers
  gpu.func @distinct_buffers(%v: i32) workgroup(%s: !shared, %other: !shared) kernel {
    %t = gpu.thread_id x
    memref.store %v, %s[%t] : !shared
    gpu.barrier
    memref.store %v, %other[%t] : !shared
    gpu.return
  }

  // CHECK-LABEL: @may_overlap
  // CHECK: gpu.barrier
  gpu.func @may_overlap(%x: !global, %out: !global) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %v = memref.load %x[%t] : !global
    gpu.barrier
    memref.store %v, %out[%t] : !global
    gpu.return
  }

  // The atomic tells another block that all threads have stored.
  // CHECK-LABEL: @publish
  // CHECK: gpu.barrier
  gpu.func @publish(%v: i32, %out: !global {llvm.noalias}, %flag: memref<i32> {llvm.noalias}) kernel {
    %t = gpu.thread_id x
    memref.store %v, %out[%t] : !global
    gpu.barrier
    %old = memref.atomic_rmw addi %v, %flag[] : (i32, memref<i32>) -> i32
    gpu.return
  }

  // The two barriers wait for each other, although neither has an access on both sides.
  // CHECK-LABEL: @divergent
  // CHECK-COUNT-2: gpu.barrier
  gpu.func @divergent(%v: i32, %out: !global) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %lane = arith.remui %t, %c32 : index
    %is_producer = arith.cmpi ult, %t, %c32 : index
    scf.if %is_producer {
      memref.store %v, %s[%lane] : !shared
      gpu.barrier
    } else {
      gpu.barrier
      %w = memref.load %s[%lane] : !shared
      memref.store %w, %out[%t] : !global
    }
    gpu.return
  }
}
