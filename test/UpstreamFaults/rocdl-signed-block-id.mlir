// A block ID of 2^31 or more becomes a negative index.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: %[[ID:.*]] = rocdl.workgroup.id.x
// CHECK-NEXT: llvm.sext %[[ID]]

gpu.module @device {
  func.func @get_block_id() -> index {
    %id = gpu.block_id x
    return %id : index
  }
}
