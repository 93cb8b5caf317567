// The modulus should be 5e20.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%a: f32, %b: f32) -> f32 {
  %z = complex.create %a, %b : complex<f32>
  %result = complex.abs %z : complex<f32>
  return %result : f32
}

func.func @main() {
  %a = arith.constant 3.0e20 : f32
  %b = arith.constant 4.0e20 : f32
  %result = call @compute(%a, %b) : (f32, f32) -> f32
  // CHECK: {{^}}inf{{$}}
  vector.print %result : f32
  return
}
