// Four i1 elements that are all true are loaded from one byte.

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 1, 0, 0, 0 )

memref.global "private" @data : memref<4xi1> = dense<true>

func.func @main() {
  %c0 = arith.constant 0 : index
  %data = memref.get_global @data : memref<4xi1>
  %flags = vector.load %data[%c0] : memref<4xi1>, vector<4xi1>
  vector.print %flags : vector<4xi1>
  return
}
