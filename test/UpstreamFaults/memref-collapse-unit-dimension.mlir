// The collapsed column has the stride 1. The right result is 12, which is element [1, 0].

// RUN: mlir-opt %s --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm \
// RUN:   --reconcile-unrealized-casts | mlir-runner -e main --entry-point-result=i64 | FileCheck %s
// CHECK: {{^}}11{{$}}

!columns = memref<2x?xi64, strided<[2, 1]>>
memref.global "private" @matrix : memref<2x2xi64> = dense<[[10, 11], [12, 13]]>

func.func @read_second(%width: index) -> i64 {
  %c1 = arith.constant 1 : index
  %matrix = memref.get_global @matrix : memref<2x2xi64>
  %columns = memref.subview %matrix[0, 0] [2, %width] [1, 1] : memref<2x2xi64> to !columns
  %flat = memref.collapse_shape %columns [[0, 1]] : !columns into memref<?xi64, strided<[?]>>
  %result = memref.load %flat[%c1] : memref<?xi64, strided<[?]>>
  return %result : i64
}

func.func @main() -> i64 {
  %c1 = arith.constant 1 : index
  %result = call @read_second(%c1) : (index) -> i64
  return %result : i64
}
