// The mask operand of a masked read is lost. The right result is ( 1, -1, -1 ).

// RUN: mlir-opt %s --lower-vector-mask --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 1, 2, -1 )

memref.global "private" @data : memref<3xi32> = dense<[1, 2, 3]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -1 : i32
  %data = memref.get_global @data : memref<3xi32>
  %inner = vector.constant_mask [1] : vector<3xi1>
  %outer = vector.constant_mask [2] : vector<3xi1>
  %loaded = vector.mask %outer {
    vector.transfer_read %data[%c0], %padding, %inner : memref<3xi32>, vector<3xi32>
  } : vector<3xi1> -> vector<3xi32>
  vector.print %loaded : vector<3xi32>
  return
}
