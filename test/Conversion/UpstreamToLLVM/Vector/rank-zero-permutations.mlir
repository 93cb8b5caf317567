// The folder of vector.extract crashes on a transposition or a shuffle of vectors of rank 0.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @extract_from_transposition(%source: vector<i32>) -> i32 {
  %transposed = vector.transpose %source, [] : vector<i32> to vector<i32>
  %element = vector.extract %transposed[] : i32 from vector<i32>
  return %element : i32
}

func.func @extract_from_shuffle(%first: vector<i32>, %second: vector<i32>) -> i32 {
  %row = vector.shuffle %first, %second [0, 1, 0, 1] : vector<i32>, vector<i32>
  %matrix = vector.shape_cast %row : vector<4xi32> to vector<2x2xi32>
  %element = vector.extract %matrix[1, 1] : i32 from vector<2x2xi32>
  return %element : i32
}

func.func @main() {
  %seven = arith.constant dense<7> : vector<i32>
  %eight = arith.constant dense<8> : vector<i32>

  // CHECK: 7
  %transposed = call @extract_from_transposition(%seven) : (vector<i32>) -> i32
  vector.print %transposed : i32

  // CHECK-NEXT: 8
  %shuffled = call @extract_from_shuffle(%seven, %eight) : (vector<i32>, vector<i32>) -> i32
  vector.print %shuffled : i32
  return
}
