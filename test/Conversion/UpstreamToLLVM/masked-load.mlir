// A masked load stays before a store. STOCK shows the LLVM 22 fault that the freeze exists for.

// RUN: mlir-opt %s --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -O3 -S | FileCheck %s --check-prefix=STOCK
// STOCK: store <8 x i32>
// STOCK: call <8 x i32> @llvm.masked.load

// RUN: gpusafe compile %s --target x86-64-v3 --emit llvm | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s
// CHECK: call <8 x i32> @llvm.masked.load
// CHECK: store <8 x i32>

func.func @exchange(%cells: memref<8xi32>, %mask: vector<8xi1>, %new: vector<8xi32>)
    -> vector<8xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant dense<0> : vector<8xi32>
  %old = vector.maskedload %cells[%c0], %mask, %zero
      : memref<8xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
  vector.store %new, %cells[%c0] : memref<8xi32>, vector<8xi32>
  %result = arith.select %mask, %old, %new : vector<8xi1>, vector<8xi32>
  return %result : vector<8xi32>
}
