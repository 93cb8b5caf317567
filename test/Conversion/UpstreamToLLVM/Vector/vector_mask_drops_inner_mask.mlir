// A lane is written only if both the vector.mask and the mask operand enable it.

// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: %launch %t.ll --grid 1 --block 1 2 5 int32[8] | FileCheck %s
// RUN: %launch %t.ll --grid 1 --block 1 5 2 int32[8] | FileCheck %s
// RUN: %launch %s --grid 1 --block 1 2 5 int32[8] | FileCheck %s
// CHECK: array: 1 1 0 0 0 0 0 0;
// CHECK-NEXT: exit 0

func.func @write(%inner_count: index, %outer_count: index, %output: memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1> : vector<8xi32>
  %inner = vector.create_mask %inner_count : vector<8xi1>
  %outer = vector.create_mask %outer_count : vector<8xi1>
  vector.mask %outer {
    vector.transfer_write %ones, %output[%c0], %inner {in_bounds = [true]}
        : vector<8xi32>, memref<8xi32>
  } : vector<8xi1>
  return
}
