// RUN: split-file %s %t
// RUN: gpusafe-opt %t/any.mlir --convert-gpusafe-to-llvm=index-bitwidth=32 \
// RUN:   | FileCheck %s --implicit-check-not=gpusafe
// RUN: gpusafe compile %t/any.mlir --target sm_90 -o %t/any.s
// RUN: gpusafe compile %t/any.mlir --target gfx1100 -o %t/any.s
// RUN: gpusafe compile %t/scalable.mlir --target neoverse-v2 | FileCheck %s --check-prefix=SVE
// RUN: gpusafe-opt %t/small.mlir --convert-gpusafe-to-rocdl | FileCheck %s --check-prefix=SMALL
// RUN: not gpusafe-opt %t/tensor.mlir --convert-gpusafe-to-llvm 2>&1 | FileCheck %s --check-prefix=TENSOR
// RUN: gpusafe-opt %t/tensor.mlir --convert-elementwise-to-linalg \
// RUN:   --one-shot-bufferize=bufferize-function-boundaries --gpusafe-lower-to-llvm \
// RUN:   | FileCheck %s --check-prefix=BUFFERIZED

//--- any.mlir
// CHECK-LABEL: @index
// CHECK: arith.index_castui %arg0 : index to i32
// CHECK: llvm.mlir.constant(32 : i8)
func.func @index(%x: index, %n: i8) -> index {
  %0 = gpusafe.shli %x, %n : index, i8
  return %0 : index
}

// CHECK-LABEL: @matrix
// CHECK-COUNT-2: llvm.fmul {{.*}} : vector<4xf32>
func.func @matrix(%a: vector<2x4xf32>, %b: vector<2x4xf32>) -> vector<2x4xf32> {
  %0 = gpusafe.mul_legacy %a, %b : vector<2x4xf32>
  return %0 : vector<2x4xf32>
}

// CHECK-LABEL: @no_dimensions
// CHECK: llvm.ashr {{.*}} : i16
func.func @no_dimensions(%x: vector<i16>, %n: vector<index>) -> vector<i16> {
  %0 = gpusafe.shrsi %x, %n : vector<i16>, vector<index>
  return %0 : vector<i16>
}

//--- scalable.mlir
// SVE: lsl z
func.func @scalable(%x: vector<[4]xi32>, %n: vector<[4]xi32>) -> vector<[4]xi32> {
  %0 = gpusafe.shli %x, %n : vector<[4]xi32>, vector<[4]xi32>
  return %0 : vector<[4]xi32>
}

//--- small.mlir
// SMALL: arith.extf %arg0 : f8E4M3FN to f32
// SMALL: llvm.amdgcn.fmul.legacy
// SMALL: arith.truncf {{.*}} : f32 to f8E4M3FN
func.func @small(%a: f8E4M3FN, %b: f8E4M3FN) -> f8E4M3FN {
  %0 = gpusafe.mul_legacy %a, %b : f8E4M3FN
  return %0 : f8E4M3FN
}

//--- tensor.mlir
// TENSOR: tensor.mlir:4:8: error: {{.*}} run --convert-elementwise-to-linalg and bufferize
// BUFFERIZED: llvm.lshr
func.func @tensor(%x: tensor<8xi32>, %n: tensor<8xi32>) -> tensor<8xi32> {
  %0 = gpusafe.shrui %x, %n : tensor<8xi32>, tensor<8xi32>
  return %0 : tensor<8xi32>
}
