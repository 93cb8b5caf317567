// In a variant, a store to workgroup memory is forwarded out of a branch that also loads from
// global memory. The division stays under its guard.

// RUN: gpusafe-opt %s --gpusafe-create-variants --gpusafe-promote-workgroup-memory=target=sm_90 \
// RUN:   --remarks-filter=gpusafe-promote-workgroup-memory -o %t.mlir 2>&1 | FileCheck %s --check-prefix REMARK
// REMARK: replaced all workgroup memory with shuffles

// RUN: FileCheck %s --input-file %t.mlir --check-prefix CODE
// CODE: gpusafe.variant
// CODE-NOT: arith.remui {{.*}} : index
// CODE: scf.if
// CODE-NEXT: arith.remui
// CODE: gpu.shuffle xor

// RUN: %launch %s --grid 1 int64[32]=iota int64[32] --target sm_90 --against-compiled | FileCheck %s
// RUN: %launch %s --grid 1 int64[32]=iota int64[32] --target gfx942 --against-compiled | FileCheck %s
// CHECK: array: 0 -1 1 1 2 3 0 1 7 7 {{.*}};
// CHECK-NEXT: exit 0

!shared = memref<32xindex, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @swap_remainders(%x: memref<?xindex>, %out: memref<?xindex>) workgroup(%s: !shared) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %t = gpu.thread_id x
    %divisor = memref.load %x[%t] : memref<?xindex>
    %is_valid = arith.cmpi ne, %divisor, %c0 : index
    scf.if %is_valid {
      %remainder = arith.remui %c7, %divisor : index
      %value = memref.load %x[%remainder] : memref<?xindex>
      memref.store %value, %s[%t] : !shared
    } else {
      %invalid = arith.constant -1 : index
      memref.store %invalid, %s[%t] : !shared
    }
    gpu.barrier
    %partner = arith.xori %t, %c1 : index
    %result = memref.load %s[%partner] : !shared
    memref.store %result, %out[%t] : memref<?xindex>
    gpu.return
  }
}
