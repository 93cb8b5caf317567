// On AMD, a block ID and a grid size may be 2^31 or more.

// RUN: gpusafe compile %s --target gfx942 --emit mlir | FileCheck %s --implicit-check-not=llvm.sext
// CHECK: %[[ID:.*]] = rocdl.workgroup.id.x
// CHECK-NEXT: llvm.zext %[[ID]]

gpu.module @device {
  func.func @get_grid_position() -> (index, index) {
    %id = gpu.block_id x
    %size = gpu.grid_dim y
    return %id, %size : index, index
  }
}
