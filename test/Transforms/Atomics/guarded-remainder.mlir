// The estimate of a block's updates runs at the start of the kernel, so it must
// not copy a remainder whose divisor a guard excludes from being 0. Upstream
// declares llvm.urem pure.

// RUN: gpusafe-opt %s --gpusafe-privatize-atomics=target=sm_90 | FileCheck %s

// CHECK-LABEL: gpu.func @histogram
// CHECK-SAME:    workgroup(
// CHECK-NOT:     llvm.urem
// CHECK:         gpu.barrier
// CHECK:         llvm.urem
gpu.module @kernels {
  gpu.func @histogram(%x: memref<?xi32>, %bins: memref<64xi32>, %n: i32, %divisor: i32)
      kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %step = arith.constant 128 : index
    %thread = gpu.thread_id x
    %nonzero = llvm.icmp "ne" %divisor, %zero : i32
    scf.if %nonzero {
      %remainder = llvm.urem %n, %divisor : i32
      %end = arith.index_castui %remainder : i32 to index
      scf.for %i = %thread to %end step %step {
        %value = memref.load %x[%i] : memref<?xi32>
        %bin = arith.index_castui %value : i32 to index
        %old = memref.atomic_rmw addi %one, %bins[%bin] : (i32, memref<64xi32>) -> i32
      }
    }
    gpu.return
  }
}
