// RUN: gpusafe-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @shift_constants
// CHECK-DAG: %[[L:.*]] = arith.constant dense<[-6, -12, -2147483648, 0, 0]>
// CHECK-DAG: %[[U:.*]] = arith.constant dense<[-6, 2147483645, 1, 0, 0]>
// CHECK-DAG: %[[S:.*]] = arith.constant dense<[-6, -3, -1, -1, 0]>
// CHECK: return %[[L]], %[[U]], %[[S]]
func.func @shift_constants() -> (vector<5xi32>, vector<5xi32>, vector<5xi32>) {
  %x = arith.constant dense<[-6, -6, -5, -6, 7]> : vector<5xi32>
  %n = arith.constant dense<[0, 1, 31, 32, 4294967296]> : vector<5xi64>
  %0 = gpusafe.shli %x, %n : vector<5xi32>, vector<5xi64>
  %1 = gpusafe.shrui %x, %n : vector<5xi32>, vector<5xi64>
  %2 = gpusafe.shrsi %x, %n : vector<5xi32>, vector<5xi64>
  return %0, %1, %2 : vector<5xi32>, vector<5xi32>, vector<5xi32>
}

// An amount is unsigned, however narrow: -1 as an i2 is 3.
// CHECK-LABEL: @narrow_amount
// CHECK: arith.constant 40 : index
func.func @narrow_amount() -> index {
  %x = arith.constant 5 : index
  %n = arith.constant -1 : i2
  %0 = gpusafe.shli %x, %n : index, i2
  return %0 : index
}

// CHECK-LABEL: @shift_identities
// CHECK-DAG: %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK-DAG: %[[POISON:.*]] = ub.poison : i32
// CHECK: %[[FILL:.*]] = gpusafe.shrsi %arg0
// CHECK: return %arg0, %[[ZERO]], %[[ZERO]], %[[POISON]], %[[POISON]], %[[FILL]]
func.func @shift_identities(%x: i32) -> (i32, i32, i32, i32, i32, i32) {
  %none = arith.constant 0 : i32
  %all = arith.constant 32 : i32
  %poison = ub.poison : i32
  %0 = gpusafe.shli %x, %none : i32, i32
  %1 = gpusafe.shrui %x, %all : i32, i32
  %2 = gpusafe.shli %poison, %all : i32, i32
  %3 = gpusafe.shrsi %poison, %all : i32, i32
  %4 = gpusafe.shli %x, %poison : i32, i32
  %5 = gpusafe.shrsi %x, %all : i32, i32
  return %0, %1, %2, %3, %4, %5 : i32, i32, i32, i32, i32, i32
}

// No constant has a dynamic shape.
// CHECK-LABEL: @dynamic_shape
// CHECK: gpusafe.shli
func.func @dynamic_shape(%n: tensor<?xi32>) -> tensor<?xi32> {
  %poison = ub.poison : tensor<?xi32>
  %0 = gpusafe.shli %poison, %n : tensor<?xi32>, tensor<?xi32>
  return %0 : tensor<?xi32>
}

// -0 * inf, 0 * NaN, -2 * 0, -2 * 3, and a product that underflows to -0.
// CHECK-LABEL: @product_constants
// CHECK: dense<[0.000000e+00, 0.000000e+00, 0.000000e+00, -6.000000e+00, -0.000000e+00]>
func.func @product_constants() -> tensor<5xf32> {
  %a = arith.constant dense<[-0.0, 0.0, -2.0, -2.0, -1.0e-30]> : tensor<5xf32>
  %b = arith.constant dense<[0x7F800000, 0x7FC00000, 0.0, 3.0, 1.0e-30]> : tensor<5xf32>
  %0 = gpusafe.mul_legacy %a, %b : tensor<5xf32>
  return %0 : tensor<5xf32>
}

// 4097 * 4097 is not an f32, so two roundings would give 0.
// CHECK-LABEL: @fused_constants
// CHECK: dense<[1.000000e+00, 0.000000e+00, 5.000000e+00]>
func.func @fused_constants() -> vector<3xf32> {
  %a = arith.constant dense<[4097.0, -0.0, 0.0]> : vector<3xf32>
  %b = arith.constant dense<[4097.0, 1.0, 0x7F800000]> : vector<3xf32>
  %c = arith.constant dense<[-16785408.0, -0.0, 5.0]> : vector<3xf32>
  %0 = gpusafe.fma_legacy %a, %b, %c : vector<3xf32>
  return %0 : vector<3xf32>
}

// CHECK-LABEL: @product_identities
// CHECK-DAG: %[[ZERO:.*]] = arith.constant 0.000000e+00
// CHECK-DAG: %[[ONE:.*]] = arith.constant 1.000000e+00
// CHECK: %[[SIGNED:.*]] = gpusafe.mul_legacy %arg0, %[[ONE]] : f32
// CHECK: %[[PLAIN:.*]] = gpusafe.mul_legacy %arg0, %arg1 : f32
// CHECK: return %[[ZERO]], %[[ZERO]], %[[SIGNED]], %arg0, %[[PLAIN]]
func.func @product_identities(%a: f32, %b: f32) -> (f32, f32, f32, f32, f32) {
  %zero = arith.constant -0.0 : f32
  %one = arith.constant 1.0 : f32
  %poison = ub.poison : f32
  %0 = gpusafe.mul_legacy %zero, %a : f32
  %1 = gpusafe.mul_legacy %poison, %zero : f32
  %2 = gpusafe.mul_legacy %a, %one : f32
  %3 = gpusafe.mul_legacy %a, %one fastmath<nsz> : f32
  %4 = gpusafe.fma_legacy %a, %b, %zero : f32
  return %0, %1, %2, %3, %4 : f32, f32, f32, f32, f32
}

// CHECK-LABEL: @flushed_denormal
// CHECK: gpusafe.mul_legacy
func.func @flushed_denormal() -> f32 attributes {denormal_fp_math_f32 = "preserve-sign"} {
  %tiny = arith.constant 1.0e-40 : f32
  %inf = arith.constant 0x7F800000 : f32
  %0 = gpusafe.mul_legacy %tiny, %inf : f32
  return %0 : f32
}

// CHECK-LABEL: @format_without_zero
// CHECK: arith.constant 8.000000e+00 : f8E8M0FNU
func.func @format_without_zero() -> f8E8M0FNU {
  %a = arith.constant 2.0 : f8E8M0FNU
  %b = arith.constant 4.0 : f8E8M0FNU
  %0 = gpusafe.mul_legacy %a, %b : f8E8M0FNU
  return %0 : f8E8M0FNU
}

// CHECK-LABEL: @annotations
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT: %[[MARKED:.*]] = gpusafe.nonuniform %arg0
// CHECK-NEXT: %[[GROUP:.*]] = gpusafe.assume_uniform workgroup %arg0
// CHECK-NEXT: %[[GRID:.*]] = gpusafe.assume_uniform grid %[[GROUP]]
// CHECK-NEXT: return %[[ONE]], %[[MARKED]], %[[GROUP]], %[[GRID]]
func.func @annotations(%x: i32) -> (i32, i32, i32, i32) {
  %one = arith.constant 1 : i32
  %0 = gpusafe.nonuniform %one : i32
  %1 = gpusafe.nonuniform %x : i32
  %2 = gpusafe.nonuniform %1 : i32
  %3 = gpusafe.assume_uniform workgroup %x : i32
  %4 = gpusafe.assume_uniform subgroup %3 : i32
  %5 = gpusafe.assume_uniform grid %3 : i32
  %unused = gpusafe.assume_uniform cluster %x : i32
  return %0, %2, %4, %5 : i32, i32, i32, i32
}

// The attributes have 64 bits, and the values 32.
// CHECK-LABEL: @llvm_constants
// CHECK: gpusafe.shrui
func.func @llvm_constants() -> i32 {
  %x = llvm.mlir.constant(-1 : index) : i32
  %n = llvm.mlir.constant(4 : index) : i32
  %0 = gpusafe.shrui %x, %n : i32, i32
  return %0 : i32
}
