// No barrier follows the load of the result, so the next iteration of a loop overwrites it too
// early.

// RUN: mlir-opt %s --transform-interpreter | FileCheck %s
// CHECK-COUNT-2: gpu.barrier
// CHECK-NEXT: memref.load
// CHECK-NOT: gpu.barrier

module attributes {transform.with_named_sequence} {
  gpu.module @device {
    gpu.func @run(%value: i32, %output: memref<i32>) kernel {
      %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
      memref.store %sum, %output[] : memref<i32>
      gpu.return
    }
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %device = transform.structured.match ops{["gpu.module"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %device {
      transform.apply_patterns.gpu.gpu_rewrite_patterns
    } : !transform.any_op
    transform.yield
  }
}
