// The ui2 offset 3 is taken for -1. The right result is ( 5 ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 1 )

memref.global "private" @data : memref<5xi32> = dense<[1, 2, 3, 4, 5]>

func.func @main() {
  %c1 = arith.constant 1 : index
  %data = memref.get_global @data : memref<5xi32>
  %bits = arith.constant dense<3> : vector<1xi2>
  %offsets = vector.bitcast %bits : vector<1xi2> to vector<1xui2>
  %mask = arith.constant dense<true> : vector<1xi1>
  %zeros = arith.constant dense<0> : vector<1xi32>
  %loaded = vector.gather %data[%c1][%offsets], %mask, %zeros
      : memref<5xi32>, vector<1xui2>, vector<1xi1>, vector<1xi32> into vector<1xi32>
  vector.print %loaded : vector<1xi32>
  return
}
