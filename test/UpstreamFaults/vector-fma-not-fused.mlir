// vector.fma is defined as fused, and rounds twice on a CPU with no fused instruction.

// RUN: mlir-opt %s --convert-vector-to-llvm --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | llc -mtriple=x86_64 -mcpu=x86-64 | FileCheck %s
// CHECK: mulps
// CHECK: addps

func.func @fused(%a: vector<4xf32>, %b: vector<4xf32>, %c: vector<4xf32>) -> vector<4xf32> {
  %result = vector.fma %a, %b, %c : vector<4xf32>
  return %result : vector<4xf32>
}
