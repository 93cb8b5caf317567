// RUN: %python %S/Inputs/compile_for_all_targets.py %s

// Plain code declares an old PTX version, so that old drivers load it.
// RUN: gpusafe compile %s --target sm_75 | FileCheck %s
// CHECK: .version 7.8
// CHECK: .extern .func {{.*}} elsewhere
// CHECK-NOT: helper
// CHECK: .visible .func {{.*}} every_op(

func.func private @elsewhere(i32) -> i32

func.func private @helper(%x: i32, %n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = gpusafe.shli %one, %n : i32, i32
  %1 = arith.subi %0, %one : i32
  %2 = arith.andi %x, %1 : i32
  return %2 : i32
}

func.func @every_op(%x: i32, %n: i64, %a: f32, %b: f32) -> (i32, f32) {
  %0 = gpusafe.shrsi %x, %n : i32, i64
  %1 = func.call @helper(%x, %0) : (i32, i32) -> i32
  %2 = func.call @elsewhere(%1) : (i32) -> i32
  %3 = gpusafe.shrui %2, %x : i32, i32
  %4 = gpusafe.mul_legacy %a, %b : f32
  %5 = gpusafe.fma_legacy %a, %4, %b : f32
  return %3, %5 : i32, f32
}
