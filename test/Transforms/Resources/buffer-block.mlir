// A BufferBlock has the Uniform class, but the shader may write it, so a load from it is divergent.
// RUN: gpusafe-opt %s --gpusafe-mark-nonuniform | FileCheck %s

!constants = !spirv.struct<(i32 [0]), Block>
!storage = !spirv.struct<(i32 [0]), BufferBlock>
!table = !spirv.ptr<!spirv.array<8 x !constants>, Uniform>
!word = !spirv.ptr<i32, Uniform>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @constants bind(0, 0) : !spirv.ptr<!constants, Uniform>
  spirv.GlobalVariable @storage bind(0, 1) : !spirv.ptr<!storage, Uniform>
  spirv.GlobalVariable @table bind(0, 2) : !table
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %table = spirv.mlir.addressof @table : !table

    %constants = spirv.mlir.addressof @constants : !spirv.ptr<!constants, Uniform>
    %p = spirv.AccessChain %constants[%zero] : !spirv.ptr<!constants, Uniform>, i32 -> !word
    %fixed = spirv.Load "Uniform" %p : i32
    // CHECK: %[[FIXED:.*]] = spirv.Load
    // CHECK-NEXT: spirv.AccessChain %{{.*}}[%[[FIXED]], %{{.*}}] :
    %a = spirv.AccessChain %table[%fixed, %zero] : !table, i32, i32 -> !word

    %storage = spirv.mlir.addressof @storage : !spirv.ptr<!storage, Uniform>
    %q = spirv.AccessChain %storage[%zero] : !spirv.ptr<!storage, Uniform>, i32 -> !word
    %old = spirv.AtomicIIncrement <Device> <None> %q : !word
    %counted = spirv.Load "Uniform" %q : i32
    // CHECK: %[[COUNTED:.*]] = spirv.Load
    // CHECK-NEXT: spirv.AccessChain %{{.*}}[%[[COUNTED]], %{{.*}}] {non_uniform}
    %b = spirv.AccessChain %table[%counted, %zero] : !table, i32, i32 -> !word
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
}
