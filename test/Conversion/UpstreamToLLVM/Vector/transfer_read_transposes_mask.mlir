// The mask of a transfer is in the order of the memref's dimensions, also if the map skips one.

// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: %launch %t.ll --grid 1 --block 1 int32[2,2,2]=iota 2 1 int32[2,2] | FileCheck %s
// RUN: %launch %s --grid 1 --block 1 int32[2,2,2]=iota 2 1 int32[2,2] | FileCheck %s
// CHECK: array: 0 4 -1 -1;
// CHECK-NEXT: exit 0

func.func @read_tile(%input: memref<2x2x2xi32>, %rows: index, %columns: index,
                     %output: memref<2x2xi32>) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -1 : i32
  %mask = vector.create_mask %rows, %columns : vector<2x2xi1>
  %tile = vector.transfer_read %input[%c0, %c0, %c0], %padding, %mask
      {in_bounds = [true, true], permutation_map = affine_map<(i, j, k) -> (j, i)>}
      : memref<2x2x2xi32>, vector<2x2xi32>
  vector.transfer_write %tile, %output[%c0, %c0] : vector<2x2xi32>, memref<2x2xi32>
  return
}
