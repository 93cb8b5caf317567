// The result should be 1e-10.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%x: f32) -> f32 {
  %result = math.expm1 %x : f32
  return %result : f32
}

func.func @main() {
  %x = arith.constant 1.0e-10 : f32
  %result = call @compute(%x) : (f32) -> f32
  // CHECK: {{^}}0{{$}}
  vector.print %result : f32
  return
}
