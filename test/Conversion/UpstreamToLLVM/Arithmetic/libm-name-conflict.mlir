// A private function with the name of a libm function does not replace a math op.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

func.func private @erf(%x: f64) -> f64 {
  %result = arith.constant 42.0 : f64
  return %result : f64
}

func.func private @expf(%x: f32) -> f32 {
  %power = math.exp %x : f32
  %result = arith.addf %power, %power : f32
  return %result : f32
}

func.func @main() {
  %zero = arith.constant 0.0 : f64
  %from_libm = math.erf %zero : f64
  // CHECK: {{^0$}}
  vector.print %from_libm : f64
  %from_module = call @erf(%zero) : (f64) -> f64
  // CHECK-NEXT: {{^42$}}
  vector.print %from_module : f64
  %narrow_zero = arith.constant 0.0 : f32
  %doubled = call @expf(%narrow_zero) : (f32) -> f32
  // CHECK-NEXT: {{^2$}}
  vector.print %doubled : f32
  return
}
