// An ID of a gpu.launch cannot be a truncated wide value, so a shift by it needs no opaque copy.

// RUN: gpusafe-opt %s --convert-gpusafe-to-nvvm=index-bitwidth=32 | FileCheck %s
// CHECK:      %[[AMOUNT:.*]] = arith.index_cast
// CHECK-NEXT: arith.shli %{{.*}}, %[[AMOUNT]]

func.func @f(%m: memref<?xi32>, %x: i32) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%a,%b,%c) in (%d=%c1,%e=%c1,%f=%c1) threads(%t,%u,%v) in (%g=%c32,%h=%c1,%i=%c1) {
    %s = arith.index_cast %t : index to i32
    %r = arith.shli %x, %s : i32
    memref.store %r, %m[%t] : memref<?xi32>
    gpu.terminator
  }
  return
}
