// Only a compute shader's subgroups and workgroups all have one size.
// RUN: gpusafe-opt %s --gpusafe-annotate-uniformity | FileCheck %s

spirv.module @compute Logical GLSL450 {
  spirv.GlobalVariable @size built_in("SubgroupSize") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @count built_in("NumSubgroups") : !spirv.ptr<i32, Input>
  // CHECK-LABEL: spirv.func @compute
  spirv.func @compute() "None" {
    %0 = spirv.mlir.addressof @size : !spirv.ptr<i32, Input>
    %1 = spirv.mlir.addressof @count : !spirv.ptr<i32, Input>
    // CHECK: spirv.Load {{.*}}uniformity = ["uniform"]
    %2 = spirv.Load "Input" %0 : i32
    // CHECK-NEXT: uniformity = ["uniform"]
    %3 = spirv.Load "Input" %1 : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @compute, @size, @count
}

spirv.module @mesh Logical GLSL450 {
  spirv.GlobalVariable @size built_in("SubgroupSize") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @count built_in("NumSubgroups") : !spirv.ptr<i32, Input>
  // CHECK-LABEL: spirv.func @mesh
  spirv.func @mesh() "None" {
    %0 = spirv.mlir.addressof @size : !spirv.ptr<i32, Input>
    %1 = spirv.mlir.addressof @count : !spirv.ptr<i32, Input>
    // CHECK: spirv.Load {{.*}}uniformity = ["subgroup"]
    %2 = spirv.Load "Input" %0 : i32
    // CHECK-NEXT: uniformity = ["workgroup"]
    %3 = spirv.Load "Input" %1 : i32
    spirv.Return
  }
  spirv.EntryPoint "MeshEXT" @mesh, @size, @count
}

spirv.module @opencl Physical64 OpenCL {
  spirv.GlobalVariable @size built_in("SubgroupSize") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @count built_in("NumSubgroups") : !spirv.ptr<i32, Input>
  // CHECK-LABEL: spirv.func @opencl
  spirv.func @opencl() "None" {
    %0 = spirv.mlir.addressof @size : !spirv.ptr<i32, Input>
    %1 = spirv.mlir.addressof @count : !spirv.ptr<i32, Input>
    // CHECK: spirv.Load {{.*}}uniformity = ["subgroup"]
    %2 = spirv.Load "Input" %0 : i32
    // CHECK-NEXT: uniformity = ["workgroup"]
    %3 = spirv.Load "Input" %1 : i32
    spirv.Return
  }
  spirv.EntryPoint "Kernel" @opencl, @size, @count
}
