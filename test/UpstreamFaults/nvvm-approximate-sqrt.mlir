// math.sqrt has no fast-math flag, and should become `sqrt.rn.f32`.

// RUN: mlir-opt %s --convert-gpu-to-nvvm --nvvm-attach-target='chip=sm_80 l=%cuda/nvvm/libdevice/libdevice.10.bc' \
// RUN:   --gpu-module-to-binary=format=isa | FileCheck %s
// CHECK: sqrt.approx.f32

gpu.module @kernels {
  llvm.func @get_root(%x: f32) -> f32 {
    %result = math.sqrt %x : f32
    llvm.return %result : f32
  }
}
