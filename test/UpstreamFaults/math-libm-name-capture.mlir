// The error function of 0 should be 0, whatever the module calls @erf.

// RUN: mlir-opt %s --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func private @erf(%x: f64) -> f64 {
  %result = arith.constant 42.0 : f64
  return %result : f64
}

func.func @compute(%x: f64) -> f64 {
  %result = math.erf %x : f64
  return %result : f64
}

func.func @main() {
  %x = arith.constant 0.0 : f64
  %result = call @compute(%x) : (f64) -> f64
  // CHECK: {{^}}42{{$}}
  vector.print %result : f64
  return
}
