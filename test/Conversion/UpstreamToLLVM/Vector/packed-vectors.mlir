// A memref of vectors keeps LLVM's bit-packed layout, and a memref of scalars has padded elements.

// RUN: gpusafe compile %s --target sm_90 -O0 --emit llvm -o %t.ll
// RUN: %launch %t.ll --grid 1 --block 1 uint8[8] | FileCheck %s
// RUN: %launch %s --grid 1 --block 1 uint8[8] | FileCheck %s
// CHECK: array: 0 0 33 67 1 2 3 4;
// CHECK-NEXT: exit 0

memref.global "private" constant @table : memref<4xi4> = dense<[1, 2, 3, 4]>

func.func @store(%bytes: memref<8xi8>) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %table = memref.get_global @table : memref<4xi4>
  %nibbles = affine.vector_load %table[0] : memref<4xi4>, vector<4xi4>
  %vectors = memref.view %bytes[%c0][] : memref<8xi8> to memref<2xvector<4xi4>>
  memref.store %nibbles, %vectors[%c1] : memref<2xvector<4xi4>>
  %reloaded = memref.load %vectors[%c1] : memref<2xvector<4xi4>>
  %scalars = memref.view %bytes[%c4][] : memref<8xi8> to memref<4xi4>
  affine.vector_store %reloaded, %scalars[0] : memref<4xi4>, vector<4xi4>
  return
}
