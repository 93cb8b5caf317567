// RUN: gpusafe-opt %s --int-range-optimizations --canonicalize | FileCheck %s

// Each function returns two compares: one just outside the range, which folds,
// and one on its boundary, which must not.

// CHECK-LABEL: @left
// CHECK: return %true, %{{[0-9]+}}
func.func @left(%x: i4, %n: i2) -> (i1, i1) {
  %wide = arith.extui %x : i4 to i32
  %r = gpusafe.shli %wide, %n : i32, i2
  %edge = arith.constant 120 : i32
  %0 = arith.cmpi ule, %r, %edge : i32
  %1 = arith.cmpi ult, %r, %edge : i32
  return %0, %1 : i1, i1
}

// A large amount gives 0, though every shift of 1 is positive.
// CHECK-LABEL: @left_past_the_width
// CHECK: return %true, %{{[0-9]+}}
func.func @left_past_the_width(%n: i64) -> (i1, i1) {
  %one = arith.constant 1 : i8
  %zero = arith.constant 0 : i8
  %top = arith.constant 128 : i8
  %r = gpusafe.shli %one, %n : i8, i64
  %0 = arith.cmpi ule, %r, %top : i8
  %1 = arith.cmpi ne, %r, %zero : i8
  return %0, %1 : i1, i1
}

// CHECK-LABEL: @logical
// CHECK: return %true, %{{[0-9]+}}
func.func @logical(%x: i32, %n: i64) -> (i1, i1) {
  %least = arith.constant 24 : i64
  %amount = arith.maxui %n, %least : i64
  %r = gpusafe.shrui %x, %amount : i32, i64
  %edge = arith.constant 255 : i32
  %0 = arith.cmpi ule, %r, %edge : i32
  %1 = arith.cmpi ult, %r, %edge : i32
  return %0, %1 : i1, i1
}

// The range also passes through gpusafe.nonuniform, gpusafe.assume_uniform and gpusafe.convergent.
// CHECK-LABEL: @arithmetic
// CHECK: return %true, %{{[0-9]+}}
func.func @arithmetic(%x: i32, %n: i64) -> (i1, i1) {
  %least = arith.constant 4294967296 : i64
  %amount = arith.maxui %n, %least : i64
  %fill = gpusafe.shrsi %x, %amount : i32, i64
  %marked = gpusafe.nonuniform %fill : i32
  %r = gpusafe.convergent subgroup active -> i32 {
    %agreed = gpusafe.assume_uniform subgroup %marked : i32
    gpusafe.yield %agreed : i32
  }
  %edge = arith.constant -1 : i32
  %0 = arith.cmpi sge, %r, %edge : i32
  %1 = arith.cmpi sgt, %r, %edge : i32
  return %0, %1 : i1, i1
}

// These ops also accept types that have no integer range.
// CHECK-LABEL: @no_range
// CHECK: gpusafe.nonuniform
func.func @no_range(%x: f32) -> f32 {
  %0 = gpusafe.nonuniform %x : f32
  return %0 : f32
}
