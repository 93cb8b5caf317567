// 2 to the power -140 is a subnormal f32, and not 0.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%x: f32, %n: i32) -> f32 {
  %result = math.fpowi %x, %n : f32, i32
  return %result : f32
}

func.func @main() {
  %x = arith.constant 2.0 : f32
  %n = arith.constant -140 : i32
  %result = call @compute(%x, %n) : (f32, i32) -> f32
  // CHECK: {{^}}0{{$}}
  vector.print %result : f32
  return
}
