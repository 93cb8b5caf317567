// A transfer reads the element before its memref. The right result is ( -1, 2 ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 1, 2 )

memref.global "private" @data : memref<4xi32> = dense<[1, 2, 3, 4]>

func.func @main() {
  %start = arith.constant -1 : index
  %padding = arith.constant -1 : i32
  %data = memref.get_global @data : memref<4xi32>
  %view = memref.subview %data[1] [3] [1] : memref<4xi32> to memref<3xi32, strided<[1], offset: 1>>
  %loaded = vector.transfer_read %view[%start], %padding
      : memref<3xi32, strided<[1], offset: 1>>, vector<2xi32>
  vector.print %loaded : vector<2xi32>
  return
}
