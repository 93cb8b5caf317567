// The lowering reaches `llvm_unreachable`, and crashes.

// RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-opt %s --convert-gpu-to-nvvm

!matrix = !gpu.mma_matrix<16x16xf32, "COp">

gpu.module @device {
  func.func @subtract(%a: !matrix, %b: !matrix) -> !matrix {
    %difference = gpu.subgroup_mma_elementwise subf %a, %b : (!matrix, !matrix) -> !matrix
    return %difference : !matrix
  }
}
