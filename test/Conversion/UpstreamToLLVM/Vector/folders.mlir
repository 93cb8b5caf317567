// Valid input on which a folder of upstream's crashes or hangs.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @main() {
  %matrix = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>

  // CHECK: ( ( 1, 2 ), ( 5, 6 ) )
  %row = arith.constant dense_resource<row> : vector<2xi32>
  %inserted = vector.insert %row, %matrix[1] : vector<2xi32> into vector<2x2xi32>
  vector.print %inserted : vector<2x2xi32>

  // CHECK-NEXT: ( 3, 3 )
  %indices = arith.constant dense<3> : vector<2xindex>
  %words = vector.bitcast %indices : vector<2xindex> to vector<2xi64>
  vector.print %words : vector<2xi64>

  // CHECK-NEXT: ( 0, 0 )
  %zero = llvm.mlir.zero : i32
  %zeros = vector.from_elements %zero, %zero : vector<2xi32>
  vector.print %zeros : vector<2xi32>

  // CHECK-NEXT: ( 5, 6 )
  %all = vector.constant_mask [2] : vector<2xi1>
  %selected = vector.mask %all, %zeros { vector.yield %row : vector<2xi32> }
      : vector<2xi1> -> vector<2xi32>
  vector.print %selected : vector<2xi32>

  // CHECK-NEXT: 8
  %seven = arith.constant dense<7> : vector<i32>
  %eight = arith.constant dense<8> : vector<i32>
  %pair = vector.shuffle %seven, %eight [1, 0] : vector<i32>, vector<i32>
  %first = vector.extract %pair[0] : i32 from vector<2xi32>
  vector.print %first : i32

  // CHECK-NEXT: ( ( 1, 2 ), ( 5, 6 ) )
  %overwritten = vector.insert_strided_slice %row, %matrix {offsets = [1, 0], strides = [1]}
      : vector<2xi32> into vector<2x2xi32>
  %whole = vector.extract_strided_slice %overwritten {offsets = [], sizes = [], strides = []}
      : vector<2x2xi32> to vector<2x2xi32>
  vector.print %whole : vector<2x2xi32>
  return
}

func.func @insert_at_poison_index() -> vector<2xf16> {
  %constant = arith.constant dense<[1.0, 2.0]> : vector<2xf16>
  %poison_index = arith.constant -1 : index
  %element = arith.constant 2.5 : f16
  %result = vector.insert %element, %constant[%poison_index] : f16 into vector<2xf16>
  return %result : vector<2xf16>
}

{-# dialect_resources: { builtin: { row: "0x040000000500000006000000" } } #-}
