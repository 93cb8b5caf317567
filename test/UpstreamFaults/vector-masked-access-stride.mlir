// A masked load ignores a stride of 2. The right result is ( 1, 3, 0 ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 1, 2, 0 )

memref.global "private" @data : memref<4xi32> = dense<[1, 2, 3, 4]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %data = memref.get_global @data : memref<4xi32>
  %view = memref.subview %data[0] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2]>>
  %mask = arith.constant dense<[true, true, false]> : vector<3xi1>
  %zeros = arith.constant dense<0> : vector<3xi32>
  %loaded = vector.maskedload %view[%c0], %mask, %zeros
      : memref<2xi32, strided<[2]>>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %loaded : vector<3xi32>
  return
}
