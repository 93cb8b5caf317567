// Rounding 1e300 toward zero should give the largest f32.

// RUN: mlir-opt %s --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func @compute(%x: f64) -> f32 {
  %result = arith.truncf %x toward_zero : f64 to f32
  return %result : f32
}

func.func @main() {
  %x = arith.constant 1.0e300 : f64
  %result = call @compute(%x) : (f64) -> f32
  // CHECK: {{^}}inf{{$}}
  vector.print %result : f32
  return
}
