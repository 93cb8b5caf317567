// Loops that the random generator does not produce. The vectorized program prints the same values as
// the scalar one: in the interpreter, and on this CPU with either width of `index`.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm=opt-level=0 | %runner > %t.scalar
// RUN: gpusafe-opt %s --gpusafe-fold-tails --remarks-filter=gpusafe-fold-tails -o %t.mlir 2>&1 \
// RUN:   | FileCheck %s
// RUN: gpusafe run %t.mlir --kernel main --grid 1 --block 1 | diff - %t.scalar
// RUN: gpusafe-opt %t.mlir --gpusafe-lower-to-llvm | %runner -O2 | diff - %t.scalar
// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm=chip=host | %runner -O2 | diff - %t.scalar
// RUN: gpusafe-opt %s --gpusafe-fold-tails='index-bitwidth=32 lanes=4' \
// RUN:   --gpusafe-lower-to-llvm='index-bitwidth=32 opt-level=0' | %runner | diff - %t.scalar

!i32_array = memref<?xi32, strided<[?], offset: ?>>
!i16_array = memref<?xi16>
memref.global @bytes : memref<4096xi8> = uninitialized {alignment = 64}

// The index wraps from 255 to 0 in some calls.
func.func @wrapping_index(%a: !i32_array, %n: index, %k: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %count = arith.index_cast %n : index to i32
  // CHECK: :[[@LINE+1]]:8: remark: [Passed]
  %r = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %k) -> i32 : i32 {
    %offset = arith.addi %i, %k : i32
    %byte = arith.trunci %offset : i32 to i8
    %index = arith.index_castui %byte : i8 to index
    %x = memref.load %a[%index] : !i32_array
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// The trip count does not fit the signed type of the induction variable.
func.func @full_i8_range(%a: !i32_array, %n: index, %k: i32) -> i32 {
  %lowest = arith.constant -128 : i8
  %highest = arith.constant 127 : i8
  %one = arith.constant 1 : i8
  %middle = arith.constant 128 : index
  %short = arith.index_cast %n : index to i8
  %end = arith.xori %highest, %short : i8
  // CHECK: :[[@LINE+1]]:8: remark: [Passed]
  %r = scf.for %i = %lowest to %end step %one iter_args(%last = %k) -> i32 : i8 {
    %wide = arith.index_cast %i : i8 to index
    %index = arith.addi %wide, %middle : index
    %x = memref.load %a[%index] : !i32_array
    %is_odd = arith.trunci %x : i32 to i1
    %j = arith.extsi %i : i8 to i32
    %next = arith.select %is_odd, %j, %last : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// The step is not a constant, and the partial sums overflow where the scalar sum does not.
func.func @dynamic_step(%a: !i32_array, %n: index, %k: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %large = arith.constant 0x70000000 : i32
  %low = arith.andi %n, %c3 : index
  %step = arith.addi %low, %c1 : index
  // CHECK: :[[@LINE+1]]:10: remark: [Passed]
  %r:3 = scf.for %i = %c1 to %n step %step iter_args(%sum = %zero, %index = %c0, %mix = %k)
      -> (i32, index, i32) {
    %is_odd = arith.index_cast %index : index to i1
    %negative = arith.subi %zero, %large : i32
    %term = arith.select %is_odd, %negative, %large : i32
    %next = arith.addi %sum, %term overflow<nsw> : i32
    %x = memref.load %a[%index] : !i32_array
    %j = arith.index_cast %i : index to i32
    %product = arith.muli %x, %j : i32
    %mixed = arith.xori %mix, %product : i32
    %after = arith.addi %index, %c1 : index
    scf.yield %next, %after, %mixed : i32, index, i32
  }
  %both = arith.xori %r#0, %r#2 : i32
  return %both : i32
}

// Elements of two sizes share their bytes.
func.func @type_punning(%a: !i32_array, %b: !i16_array, %n: index) {
  // CHECK: :[[@LINE+1]]:3: remark: [Passed]
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : !i32_array
    %y = arith.trunci %x : i32 to i16
    affine.store %y, %b[%i] : !i16_array
  }
  return
}

// Rows may overlap, and the loop may write the loop-invariant address.
func.func @rows(%m: memref<3x?xi32, strided<[?, 1]>>, %n: index) {
  affine.for %row = 1 to 3 {
    // CHECK: :[[@LINE+1]]:5: remark: [Passed]
    affine.for %i = max affine_map<(r) -> (r - 2, 0)>(%row)
        to min affine_map<()[n] -> (n, 100)>()[%n] {
      %above = affine.load %m[%row - 1, %i] : memref<3x?xi32, strided<[?, 1]>>
      %pivot = affine.load %m[0, 40] : memref<3x?xi32, strided<[?, 1]>>
      %x = arith.addi %above, %pivot : i32
      affine.store %x, %m[%row, %i] : memref<3x?xi32, strided<[?, 1]>>
    }
  }
  return
}

// In a loop with no iteration, nothing may divide or load.
func.func @zero_trip(%a: !i32_array, %n: index, %k: i32) -> i32 {
  %out_of_bounds = arith.constant 0x7000000 : index
  %zero = arith.xori %k, %k : i32
  // CHECK: :[[@LINE+1]]:8: remark: [Passed]
  %r = affine.for %i = %n to 0 iter_args(%sum = %k) -> i32 {
    %x = memref.load %a[%out_of_bounds] : !i32_array
    %y = affine.load %a[%i] : !i32_array
    %q = arith.divsi %x, %zero : i32
    %p = arith.muli %q, %y : i32
    %next = arith.addi %sum, %p : i32
    affine.yield %next : i32
  }
  return %r : i32
}

// Prints a hash of the elements, and overwrites them with pseudo-random values.
func.func @print_hash(%all: memref<1024xi32>, %seed: i32) {
  %factor = arith.constant 1664525 : i32
  %c13 = arith.constant 13 : i32
  %r = affine.for %i = 0 to 1024 iter_args(%hash = %seed) -> i32 {
    %x = affine.load %all[%i] : memref<1024xi32>
    %sum = arith.addi %hash, %x : i32
    %next = arith.muli %sum, %factor : i32
    %high = arith.shrui %next, %c13 : i32
    affine.store %high, %all[%i] : memref<1024xi32>
    affine.yield %next : i32
  }
  vector.print %r : i32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c300 = arith.constant 300 : index
  %zero = arith.constant 0 : i32
  %bytes = memref.get_global @bytes : memref<4096xi8>
  %all = memref.view %bytes[%c0][] : memref<4096xi8> to memref<1024xi32>
  affine.for %i = 0 to 1024 {
    %x = arith.index_cast %i : index to i32
    affine.store %x, %all[%i] : memref<1024xi32>
  }
  affine.for %n = 0 to 140 step 3 {
    %k = arith.index_cast %n : index to i32
    %key = arith.muli %k, %k : i32
    affine.for %stride = -1 to 3 {
      %a = memref.reinterpret_cast %all to offset: [%c300], sizes: [%c300], strides: [%stride]
          : memref<1024xi32> to !i32_array
      %0 = func.call @wrapping_index(%a, %n, %key) : (!i32_array, index, i32) -> i32
      %1 = func.call @full_i8_range(%a, %n, %0) : (!i32_array, index, i32) -> i32
      %2 = func.call @dynamic_step(%a, %n, %1) : (!i32_array, index, i32) -> i32
      %3 = func.call @zero_trip(%a, %n, %2) : (!i32_array, index, i32) -> i32
      vector.print %0 : i32
      %shift = affine.apply affine_map<(n) -> (1000 + n * 6)>(%n)
      %b = memref.view %bytes[%shift][%n] : memref<4096xi8> to !i16_array
      func.call @type_punning(%a, %b, %n) : (!i32_array, !i16_array, index) -> ()
      func.call @print_hash(%all, %3) : (memref<1024xi32>, i32) -> ()
    }
    affine.for %variant = 0 to 2 {
      %row_stride = affine.apply affine_map<(n, variant) -> (n mod 20 + variant * 41)>(%n, %variant)
      %m = memref.reinterpret_cast %all to offset: [0], sizes: [3, %c300], strides: [%row_stride, 1]
          : memref<1024xi32> to memref<3x?xi32, strided<[?, 1]>>
      func.call @rows(%m, %n) : (memref<3x?xi32, strided<[?, 1]>>, index) -> ()
      func.call @print_hash(%all, %zero) : (memref<1024xi32>, i32) -> ()
    }
  }
  return
}
