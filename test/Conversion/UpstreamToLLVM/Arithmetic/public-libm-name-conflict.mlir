// complex.pow on f32 is computed in f64, so it calls libm's `exp`.

// RUN: not gpusafe-opt %s --gpusafe-lower-to-llvm 2>&1 | FileCheck %s

func.func @exp(%argument: complex<f32>) -> complex<f32> {
  %result = complex.exp %argument : complex<f32>
  return %result : complex<f32>
}

func.func @compute_power(%base: complex<f32>, %exponent: complex<f32>) -> complex<f32> {
  // CHECK: [[@LINE+1]]:{{[0-9]+}}: error: the lowering of this op calls libm's 'exp'
  %result = complex.pow %base, %exponent : complex<f32>
  return %result : complex<f32>
}
