// Rows of three elements are read four apart. The right second row is ( 4, 5, 6 ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 5, 6, 7 )

memref.global "private" @data : memref<3x3xi32> = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> {alignment = 16}

func.func @main() {
  %c1 = arith.constant 1 : index
  %data = memref.get_global @data : memref<3x3xi32>
  %rows = vector.type_cast %data : memref<3x3xi32> to memref<3xvector<3xi32>>
  %row = memref.load %rows[%c1] : memref<3xvector<3xi32>>
  vector.print %row : vector<3xi32>
  return
}
