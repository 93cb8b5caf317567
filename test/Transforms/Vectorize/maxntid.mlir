// `maxntid` bounds the number of threads, and says nothing of the block's shape: 16x16 threads
// satisfy it here. The loop is still vectorized, under a run-time check of the block's shape.

// RUN: gpusafe compile %s --target sm_90 --emit llvm --remarks -o %t.ll 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %launch %s --grid 1 --block 16,16 int32[16,300]=iota int32[16] --against %t.ll | FileCheck %s
// RUN: %launch %s --grid 1 --block 32,8 int32[16,300]=iota int32[16] --against %t.ll | FileCheck %s
// REMARK: 128-bit loads, shared by the subgroup
// CHECK: exit 0

gpu.module @kernels {
  gpu.func @sum_rows(%rows: memref<16x?xi32>, %sums: memref<16xi32>) kernel
      attributes {nvvm.maxntid = array<i32: 32, 8, 1>} {
    %one = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %column = gpu.thread_id x
    %row = gpu.thread_id y
    %step = arith.constant 32 : index
    %column_count = memref.dim %rows, %one : memref<16x?xi32>
    %partial = scf.for %index = %column to %column_count step %step iter_args(%sum = %zero) -> i32 {
      %value = memref.load %rows[%row, %index] : memref<16x?xi32>
      %next = arith.addi %sum, %value : i32
      scf.yield %next : i32
    }
    %total = gpu.subgroup_reduce add %partial uniform : (i32) -> i32
    memref.store %total, %sums[%row] : memref<16xi32>
    gpu.return
  }
}
