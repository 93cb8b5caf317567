// The sign of a zero product survives opt and llc on AMD. Each STOCK check shows
// the LLVM 22 fault that a workaround in ROCDLSequences.cpp exists for.

// RUN: mlir-translate --mlir-to-llvmir %S/Inputs/unprotected-legacy-products.mlir \
// RUN:   | opt -O3 -mtriple=amdgcn-amd-amdhsa | llc -mcpu=gfx942 | FileCheck %s --check-prefix=STOCK
// STOCK-LABEL: constant_factor:
// STOCK: v_mul_f32_e32 v0, -2.0, v0
// STOCK-LABEL: negated:
// STOCK: v_mul_legacy_f32 v0, v0, -v1

// RUN: gpusafe compile %s --target gfx90a | FileCheck %s
// RUN: gpusafe compile %s --target gfx942 -O1 | FileCheck %s
// RUN: gpusafe compile %s --target gfx950 | FileCheck %s
// RUN: gpusafe compile %s --target gfx1030 | FileCheck %s --check-prefixes=CHECK,FUSED
// RUN: gpusafe compile %s --target gfx1201 | FileCheck %s --check-prefixes=CHECK,FUSED
// RUN: gpusafe compile %s --target gfx942 --emit llvm | opt -O3 | llc | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 -mcpu=gfx942 | llc -mcpu=gfx942 | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl=chip=gfx1100 | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 -mcpu=gfx1100 | llc -mcpu=gfx1100 | FileCheck %s --check-prefixes=CHECK,FUSED

func.func private @product(%a: f32, %b: f32) -> f32 {
  %0 = gpusafe.mul_legacy %a, %b : f32
  return %0 : f32
}

// The constant appears only once LLVM inlines.
// CHECK-LABEL: constant_factor:
// CHECK: {{_(legacy|dx9_zero)_f32.* -2.0|v_fma_f32 v0, v0, -2.0, 0}}
func.func @constant_factor(%a: f32) -> f32 {
  %k = arith.constant -2.0 : f32
  %0 = func.call @product(%a, %k) : (f32, f32) -> f32
  return %0 : f32
}

// CHECK-LABEL: finite_factors:
// CHECK: {{_(legacy|dx9_zero)_f32|v_fma_f32 .*, 0$}}
func.func @finite_factors(%i: i32, %j: i32) -> f32 {
  %a = arith.sitofp %i : i32 to f32
  %b = arith.sitofp %j : i32 to f32
  %0 = gpusafe.mul_legacy %a, %b : f32
  return %0 : f32
}

// CHECK-LABEL: negated:
// CHECK: {{_(legacy|dx9_zero)_f32(_e32)? v0, v[01], v[01](, 0)?$}}
// CHECK: v_xor_b32_e32 v0, 0x80000000, v0
func.func @negated(%a: f32 {llvm.noundef}, %b: f32 {llvm.noundef}) -> (f32 {llvm.noundef}) {
  %0 = gpusafe.mul_legacy %a, %b : f32
  %1 = arith.negf %0 : f32
  return %1 : f32
}

// The negation reaches the product through a lane and a select.
// CHECK-LABEL: negated_at_a_distance:
// CHECK: {{_(legacy|dx9_zero)_f32(_e32)? v[0-9]+, v[0-9]+, v[0-9]+}}
// CHECK: s_setpc
func.func @negated_at_a_distance(%a: vector<2xf32>, %b: vector<2xf32>, %c: i1) -> f32 {
  %two = arith.constant 2.0 : f32
  %0 = gpusafe.mul_legacy %a, %b : vector<2xf32>
  %1 = vector.extract %0[1] : f32 from vector<2xf32>
  %2 = arith.select %c, %1, %two : f32
  %3 = arith.negf %2 : f32
  return %3 : f32
}

// With an addend of -0.0, an IEEE fma would give -0.0 for a = 0.
// CHECK-LABEL: fused_constant:
// FUSED: v_fma{{c?}}_{{legacy|dx9_zero}}_f32
func.func @fused_constant(%a: f32, %c: f32) -> f32 {
  %k = arith.constant -2.0 : f32
  %0 = gpusafe.fma_legacy %a, %k, %c : f32
  return %0 : f32
}

// CHECK-LABEL: uniform_factors:
// CHECK: _{{legacy|dx9_zero}}_f32
llvm.func @uniform_factors(%a: f32, %b: f32, %out: !llvm.ptr<1>) attributes {rocdl.kernel} {
  %0 = gpusafe.mul_legacy %a, %b : f32
  %1 = llvm.fneg %0 : f32
  llvm.store %1, %out : f32, !llvm.ptr<1>
  llvm.return
}
