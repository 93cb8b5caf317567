// A slice is folded past an insertion that it overlaps. The right result is ( 2, 9 ).

// RUN: mlir-opt %s --convert-vector-to-scf --expand-strided-metadata --lower-affine \
// RUN:   --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: ( 2, 3 )

func.func @slice(%old: vector<4xi32>, %pair: vector<2xi32>) -> vector<2xi32> {
  %zeros = arith.constant dense<0> : vector<5xi32>
  %first = vector.insert_strided_slice %old, %zeros {offsets = [0], strides = [1]}
      : vector<4xi32> into vector<5xi32>
  %new = vector.insert_strided_slice %pair, %first {offsets = [2], strides = [1]}
      : vector<2xi32> into vector<5xi32>
  %slice = vector.extract_strided_slice %new {offsets = [1], sizes = [2], strides = [1]}
      : vector<5xi32> to vector<2xi32>
  return %slice : vector<2xi32>
}

func.func @main() {
  %old = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %nines = arith.constant dense<9> : vector<2xi32>
  %slice = func.call @slice(%old, %nines) : (vector<4xi32>, vector<2xi32>) -> vector<2xi32>
  vector.print %slice : vector<2xi32>
  return
}
