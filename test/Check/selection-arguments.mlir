// MLIR accepts block arguments at the entry of a selection, which the analysis clone cannot inline.

// RUN: gpusafe check %s 2>&1 | FileCheck %s
// CHECK: warning: {{.*}} [unproven]

spirv.module Logical GLSL450 {
  spirv.func @k() "None" {
    spirv.mlir.selection {
    ^bb0(%c: i1):
      spirv.BranchConditional %c, ^t, ^m
    ^t:
      spirv.ControlBarrier <Workgroup>, <Workgroup>, <None>
      spirv.Branch ^m
    ^m:
      spirv.mlir.merge
    }
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @k
  spirv.ExecutionMode @k "LocalSize", 64, 1, 1
}
