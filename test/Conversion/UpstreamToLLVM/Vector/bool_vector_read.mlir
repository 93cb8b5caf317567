// A vector of i1 is read from a memref that has a byte for each element.

// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: %launch %t.ll --grid 1 --block 1 bool=1,1,0,1,0,0,1,1 int32[8] | FileCheck %s
// RUN: %launch %s --grid 1 --block 1 bool=1,1,0,1,0,0,1,1 int32[8] | FileCheck %s
// CHECK: array: 1 1 0 1 0 0 1 1;
// CHECK-NEXT: exit 0

func.func @widen(%flags: memref<8xi1>, %output: memref<8xi32>) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %false = arith.constant false
  %lanes = vector.transfer_read %flags[%c0], %false {in_bounds = [true]} : memref<8xi1>, vector<8xi1>
  %wide = arith.extui %lanes : vector<8xi1> to vector<8xi32>
  vector.store %wide, %output[%c0] : memref<8xi32>, vector<8xi32>
  return
}
