// The case sqrt_f32_is_approximate_on_nvidia. The interpreter gives the nearest value for an
// approximate instruction too, so this also checks the instructions.

// RUN: gpusafe compile %s --target sm_90 -O0 -o %t.0.ptx
// RUN: gpusafe compile %s --target sm_90 -o %t.3.ptx
// RUN: %evaluate-ptx %s %t.0.ptx %t.3.ptx

// EVAL: get_root(f32(2)) == f32(sqrt(2))
func.func @get_root(%x: f32) -> f32 {
  %result = math.sqrt %x : f32
  return %result : f32
}

// EVAL: get_half_root(f16(2)) == f16(sqrt(2))
func.func @get_half_root(%x: f16) -> f16 {
  %result = math.sqrt %x : f16
  return %result : f16
}

// EVAL: call_libdevice(f32(2)) == f32(sqrt(2))
func.func private @__nv_sqrtf(f32) -> f32
func.func @call_libdevice(%x: f32) -> f32 {
  %result = call @__nv_sqrtf(%x) : (f32) -> f32
  return %result : f32
}

// EVAL: all("sqrt.rn.f32" in get_body(name) for name in ("get_root", "get_half_root", "call_libdevice"))

// EVAL: get_approximate_root(f32(4)) == f32(2)
// EVAL: "sqrt.approx.f32" in get_body("get_approximate_root")
func.func @get_approximate_root(%x: f32) -> f32 {
  %result = math.sqrt %x fastmath<afn> : f32
  return %result : f32
}
