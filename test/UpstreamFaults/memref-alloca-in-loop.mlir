// Each iteration allocates more of the stack, and nothing releases it.

// RUN: mlir-opt %s --convert-scf-to-cf --convert-to-llvm | FileCheck %s \
// RUN:   --implicit-check-not=stackrestore
// CHECK: llvm.cond_br
// CHECK: llvm.alloca

func.func private @use(memref<4xf32>)

func.func @iterate(%lower: index, %upper: index, %step: index) {
  scf.for %i = %lower to %upper step %step {
    %buffer = memref.alloca() : memref<4xf32>
    func.call @use(%buffer) : (memref<4xf32>) -> ()
  }
  return
}
