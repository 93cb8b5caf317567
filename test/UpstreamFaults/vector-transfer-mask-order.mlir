// A mask is applied transposed. The right result is ( ( 1, 3 ), ( -1, -1 ) ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( ( 1, -1 ), ( 2, -1 ) )

memref.global "private" @data : memref<2x2x1xi32> = dense<[[[1], [2]], [[3], [4]]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -1 : i32
  %data = memref.get_global @data : memref<2x2x1xi32>
  %mask = vector.constant_mask [2, 1] : vector<2x2xi1>
  %loaded = vector.transfer_read %data[%c0, %c0, %c0], %padding, %mask
      {in_bounds = [true, true], permutation_map = affine_map<(i, j, k) -> (j, i)>}
      : memref<2x2x1xi32>, vector<2x2xi32>
  vector.print %loaded : vector<2x2xi32>
  return
}
