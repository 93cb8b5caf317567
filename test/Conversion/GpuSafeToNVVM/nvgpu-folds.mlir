// The lowering of nvgpu ops does not fold the ops beside them: (1 - 1e30) + 1e30 is 0.

// RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s

// CHECK: call void @llvm.nvvm.cp.async.commit.group()
// CHECK: ret float 0.0
func.func @subtract_and_add() -> f32 {
  %small = arith.constant 1.0 : f32
  %large = arith.constant 1.0e30 : f32
  %left = complex.create %small, %small : complex<f32>
  %right = complex.create %large, %large : complex<f32>
  %difference = complex.sub %left, %right : complex<f32>
  %sum = complex.add %difference, %right : complex<f32>
  %real = complex.re %sum : complex<f32>
  %group = nvgpu.device_async_create_group
  return %real : f32
}
