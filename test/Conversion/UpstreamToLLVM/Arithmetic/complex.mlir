// RUN: gpusafe compile %s --target sm_90 -O0 -o %t.0.ptx
// RUN: gpusafe compile %s --target sm_90 -o %t.3.ptx
// RUN: %evaluate-ptx %s %t.0.ptx %t.3.ptx

// The case complex_abs_overflows.
// EVAL: get_modulus(f32(3 * 2.0**70), f32(4 * 2.0**70)) == f32(5 * 2.0**70)
// EVAL: get_modulus(f32(3 * 2.0**-149), f32(-4 * 2.0**-149)) == f32(5 * 2.0**-149)
// EVAL: get_modulus(f32(nan), f32(-inf)) == f32(inf)
func.func @get_modulus(%a: f32, %b: f32) -> f32 {
  %z = complex.create %a, %b : complex<f32>
  %result = complex.abs %z : complex<f32>
  return %result : f32
}

// EVAL: divide_by_itself(f64(2.0**1023)) == f64(1)
// EVAL: divide_by_itself(f64(2.0**-1074)) == f64(1)
func.func @divide_by_itself(%part: f64) -> f64 {
  %z = complex.create %part, %part : complex<f64>
  %quotient = complex.div %z, %z : complex<f64>
  %result = complex.re %quotient : complex<f64>
  return %result : f64
}

// EVAL: square(f32(2.0**70)) == f32(0)
func.func @square(%part: f32) -> f32 {
  %z = complex.create %part, %part : complex<f32>
  %product = complex.mul %z, %z : complex<f32>
  %result = complex.re %product : complex<f32>
  return %result : f32
}

// The case complex_add_of_sub_folded.
// EVAL: subtract_and_add(f32(1), f32(1e30)) == f32(0)
func.func @subtract_and_add(%small: f32, %large: f32) -> f32 {
  %left = complex.create %small, %small : complex<f32>
  %right = complex.create %large, %large : complex<f32>
  %difference = complex.sub %left, %right : complex<f32>
  %sum = complex.add %difference, %right : complex<f32>
  %result = complex.re %sum : complex<f32>
  return %result : f32
}
