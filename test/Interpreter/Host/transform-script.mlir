// A script is applied only if it changes the meaning of the code.

// The warp computes one product. Without the script, each of its 32 threads would add one.
// RUN: %launch %s float32[16,4]=iota float32[4,8]=iota float32[16,8] | FileCheck %s
// CHECK:      array: 0.0 1.0
// CHECK-NEXT: array: 0.0 1.0
// CHECK-NEXT: array: 112.0 118.0 124.0 130.0 136.0 142.0 148.0 154.0 304.0 {{.*}} 4714.0;
// CHECK-NEXT: exit 0

// The output of the script still contains it.
// RUN: mlir-opt %s --transform-interpreter | %launch - float32[16,4]=iota float32[4,8]=iota float32[16,8] | FileCheck %s

func.func @multiply(%a: memref<16x4xf32>, %b: memref<4x8xf32>, %c: memref<16x8xf32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    linalg.matmul ins(%a, %b : memref<16x4xf32>, memref<4x8xf32>) outs(%c : memref<16x8xf32>)
    gpu.terminator
  }
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.nvgpu.rewrite_matmul_as_mma_sync %op : (!transform.any_op) -> ()
    transform.yield
  }
}
