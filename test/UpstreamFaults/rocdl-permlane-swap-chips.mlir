// The pattern is chosen for gfx1100, which has no such instruction.

// RUN: mlir-opt %s --transform-interpreter | FileCheck %s
// CHECK: amdgpu.permlane_swap

module attributes {transform.with_named_sequence} {
  gpu.module @device {
    gpu.func @run(%value: i32, %output: memref<i32>, %flag: memref<i1>) kernel {
      %offset = arith.constant 16 : i32
      %width = arith.constant 64 : i32
      %result, %valid = gpu.shuffle xor %value, %offset, %width : i32
      memref.store %result, %output[] : memref<i32>
      memref.store %valid, %flag[] : memref<i1>
      gpu.return
    }
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %kernel = transform.structured.match ops{["gpu.func"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %kernel {
      transform.apply_patterns.gpu.gpu_shuffle_to_amdgpu chipset = "gfx1100"
    } : !transform.any_op
    transform.yield
  }
}
