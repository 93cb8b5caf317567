// The NaN of a matrix minimum is a vector constant with a scalar's attribute.

// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s
// CHECK: llvm.mlir.constant(0x7E00 : f16) : vector<2xf16>

!tile = !gpu.mma_matrix<16x16xf16, "COp">
gpu.module @tiles {
  func.func @minimum(%left: !tile, %right: !tile) -> !tile {
    %minimum = gpu.subgroup_mma_elementwise minf %left, %right : (!tile, !tile) -> !tile
    return %minimum : !tile
  }
}
