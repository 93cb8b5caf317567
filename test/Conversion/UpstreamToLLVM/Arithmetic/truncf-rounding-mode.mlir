// The case truncf_ignores_rounding_mode. NVIDIA has instructions for some modes, and integer ops
// compute the others. test/Conformance has every mode and pair of types.

// RUN: gpusafe compile %s --target sm_75 -O0 -o %t.75.ptx
// RUN: gpusafe compile %s --target sm_90 -o %t.90.ptx
// RUN: %evaluate-ptx %s %t.75.ptx %t.90.ptx
// RUN: FileCheck %s < %t.90.ptx

// CHECK: cvt.rz.f16.f32
// EVAL: round_toward_zero(f32(1e6)) == f16(65504)
// EVAL: round_toward_zero(f32(-1e-9)) == f16(-0.0)
func.func @round_toward_zero(%x: f32) -> f16 {
  %result = arith.truncf %x toward_zero : f32 to f16
  return %result : f16
}

// CHECK: cvt.rz.bf16.f32
// EVAL: round_to_bf16(f32(511)) == bf16(510)
func.func @round_to_bf16(%x: f32) -> bf16 {
  %result = arith.truncf %x toward_zero : f32 to bf16
  return %result : bf16
}

// CHECK: cvt.rm.f32.f64
// EVAL: round_down(f64(-1e-300)) == f32(-2.0**-149)
func.func @round_down(%x: f64) -> f32 {
  %result = arith.truncf %x downward : f64 to f32
  return %result : f32
}

// EVAL: round_up(f64(1 + 2.0**-50)) == f16(1 + 2.0**-10)
// EVAL: round_up(f64(-1e6)) == f16(-65504)
func.func @round_up(%x: f64) -> f16 {
  %result = arith.truncf %x upward : f64 to f16
  return %result : f16
}

// Upstream's lowering of the op may be in the input already.
// EVAL: round_constrained(f32(1e6)) == f16(65504)
llvm.func @round_constrained(%x: f32) -> f16 {
  %result = llvm.intr.experimental.constrained.fptrunc %x towardzero ignore : f32 to f16
  llvm.return %result : f16
}

// EVAL: round_ties_away(f32(-2049)) == f16(-2050)
func.func @round_ties_away(%x: f32) -> f16 {
  %result = arith.truncf %x to_nearest_away : f32 to f16
  return %result : f16
}
