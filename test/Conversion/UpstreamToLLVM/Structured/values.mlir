// Values that upstream's lowerings get wrong, from the emitted PTX. The conformance suite has more
// types and targets.

// RUN: gpusafe compile %s --target sm_90 -O0 -o %t.O0.ptx
// RUN: gpusafe compile %s --target sm_90 -o %t.O3.ptx
// RUN: %evaluate-ptx %s %t.O0.ptx %t.O3.ptx

// EVAL: index_switch_truncates_key(1) == 10
// EVAL: index_switch_truncates_key(2**32 + 1) == 20
func.func @index_switch_truncates_key(%key: index) -> i32 {
  %matched = arith.constant 10 : i32
  %unmatched = arith.constant 20 : i32
  %result = scf.index_switch %key -> i32
  case 1 { scf.yield %matched : i32 }
  default { scf.yield %unmatched : i32 }
  return %result : i32
}

// EVAL: affine_ceildiv_of_int_min(2**63) == 2**64 - 1317624576693539401
func.func @affine_ceildiv_of_int_min(%value: index) -> index {
  %quotient = affine.apply affine_map<(d0) -> (d0 ceildiv 7)>(%value)
  return %quotient : index
}

memref.global "private" constant @matrix : memref<3x4xi32> =
    dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
!columns = memref<3x?xi32, strided<[4, 1]>>

// EVAL: collapse_shape_with_dynamic_unit_dimension(1) == 8
// EVAL: collapse_shape_with_dynamic_unit_dimension(4) == 2
func.func @collapse_shape_with_dynamic_unit_dimension(%width: index) -> i32 {
  %c2 = arith.constant 2 : index
  %matrix = memref.get_global @matrix : memref<3x4xi32>
  %columns = memref.subview %matrix[0, 0] [3, %width] [1, 1] : memref<3x4xi32> to !columns
  %flat = memref.collapse_shape %columns [[0, 1]] : !columns into memref<?xi32, strided<[?]>>
  %result = memref.load %flat[%c2] : memref<?xi32, strided<[?]>>
  return %result : i32
}

// EVAL: [strided_copy(row, column) for row in (0, 1) for column in (0, 1)] == [0, 1, 4, 5]
func.func @strided_copy(%row: index, %column: index) -> i32 {
  %matrix = memref.get_global @matrix : memref<3x4xi32>
  %tile = memref.subview %matrix[0, 0] [2, 2] [1, 1]
      : memref<3x4xi32> to memref<2x2xi32, strided<[4, 1]>>
  %copy = memref.alloca() : memref<2x2xi32>
  memref.copy %tile, %copy : memref<2x2xi32, strided<[4, 1]>> to memref<2x2xi32>
  %result = memref.load %copy[%row, %column] : memref<2x2xi32>
  return %result : i32
}

// EVAL: count_iterations(2**31 - 10, 2**31 - 1) == 3
func.func @count_iterations(%lower: i32, %upper: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %step = arith.constant 4 : i32
  %trip_count = scf.for %i = %lower to %upper step %step iter_args(%count = %zero) -> i32 : i32 {
    %next = arith.addi %count, %one : i32
    scf.yield %next : i32
  }
  return %trip_count : i32
}
