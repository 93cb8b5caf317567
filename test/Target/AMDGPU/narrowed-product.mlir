// amd_narrowed_product_loses_sign: -1.0 * 0.0, rounded to f16, is -0.0 on every route.

// DEFINE: %{check} = %evaluate-gcn %t.s narrow 0xbf800000 0 | grep 'v0=0x....8000' \
// DEFINE:   && %evaluate-gcn %t.s narrow_call 0xbf800000 0 | grep 'v0=0x....8000' \
// DEFINE:   && %evaluate-gcn %t.s narrow_lanes 0xbf800000 0 0 0xbf800000 | grep v0=0x80008000
// RUN: gpusafe compile %s --target gfx942 -o %t.s && %{check}
// RUN: gpusafe compile %s --target gfx942 --emit llvm | opt -O3 | llc -o %t.s && %{check}
// RUN: gpusafe compile %s --target gfx942 --emit mlir | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 | llc -mcpu=gfx942 -o %t.s && %{check}
// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl=chip=gfx1100 | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 | llc -mcpu=gfx1100 -o %t.s && %{check}

func.func @narrow(%a: f32, %b: f32) -> f16 {
  %product = arith.mulf %a, %b : f32
  %half = arith.truncf %product : f32 to f16
  return %half : f16
}

func.func private @multiply(%a: f32, %b: f32) -> f32 {
  %product = arith.mulf %a, %b : f32
  return %product : f32
}

// The product meets the rounding only once LLVM inlines.
func.func @narrow_call(%a: f32, %b: f32) -> f16 {
  %product = func.call @multiply(%a, %b) : (f32, f32) -> f32
  %half = arith.truncf %product : f32 to f16
  return %half : f16
}

func.func @narrow_lanes(%a: vector<2xf32>, %b: vector<2xf32>) -> vector<2xf16> {
  %product = arith.mulf %a, %b : vector<2xf32>
  %halves = arith.truncf %product : vector<2xf32> to vector<2xf16>
  return %halves : vector<2xf16>
}
