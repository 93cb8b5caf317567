// RUN: not mlir-opt %s --convert-to-llvm 2>&1 | FileCheck %s
// CHECK: error: {{.*}} must be LLVM dialect-compatible type, but got 'index'

func.func @add(%a: index, %b: index) -> (index, i1) {
  %sum, %carry = arith.addui_extended %a, %b : index, i1
  return %sum, %carry : index, i1
}
