// memref.assume_alignment applies to the first element of a view.

// RUN: %launch %s --grid 1 --block 1 float32[8]=iota 4 | FileCheck %s --check-prefix ALIGNED
// ALIGNED-NOT: error
// ALIGNED: exit 0
// RUN: %launch %s --grid 1 --block 1 float32[8]=iota 2 | FileCheck %s

!view = memref<4xf32, strided<[1], offset: ?>>
func.func @k(%data: memref<8xf32>, %offset: index) {
  %view = memref.subview %data[%offset] [4] [1] : memref<8xf32> to !view
  // CHECK: :[[@LINE+1]]:14: error: {{.*}}16{{.*}} [misaligned]
  %aligned = memref.assume_alignment %view, 16 : !view
  %zero = arith.constant 0 : index
  %x = memref.load %aligned[%zero] : !view
  memref.store %x, %data[%zero] : memref<8xf32>
  return
}
