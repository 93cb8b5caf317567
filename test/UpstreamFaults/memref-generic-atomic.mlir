// The lowering is invalid for a float.

// RUN: not mlir-opt %s --convert-to-llvm 2>&1 | FileCheck %s
// CHECK: 'llvm.cmpxchg' op operand #1

func.func @square(%buffer: memref<f32>) {
  %result = memref.generic_atomic_rmw %buffer[] : memref<f32> {
  ^update(%old: f32):
    %new = arith.mulf %old, %old : f32
    memref.atomic_yield %new : f32
  }
  return
}
