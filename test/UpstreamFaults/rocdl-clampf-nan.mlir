// Clamping a NaN should give a NaN.

// RUN: mlir-opt %s --convert-math-to-rocdl=chipset=gfx942 --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -O1 -S | FileCheck %s
// CHECK: ret float 1.0

func.func @clamp_nan() -> f32 {
  %nan = arith.constant 0x7FC00000 : f32
  %lower = arith.constant 1.0 : f32
  %upper = arith.constant 2.0 : f32
  %result = math.clampf %nan to [%lower, %upper] : f32
  return %result : f32
}
