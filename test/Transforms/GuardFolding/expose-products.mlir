// RUN: gpusafe-opt %s --gpusafe-expose-products | FileCheck %s

func.func private @mul(%a: vector<3xf32>, %b: vector<3xf32>) -> vector<3xf32> {
  %0 = gpusafe.mul_legacy %a, %b fastmath<contract> : vector<3xf32>
  return %0 : vector<3xf32>
}

func.func private @scale(%a: vector<3xf32>, %k: f32) -> vector<3xf32> {
  %b = vector.broadcast %k : f32 to vector<3xf32>
  %0 = func.call @mul(%a, %b) : (vector<3xf32>, vector<3xf32>) -> vector<3xf32>
  return %0 : vector<3xf32>
}

// CHECK-LABEL: @through_two_helpers
// CHECK-NEXT: %[[K:.*]] = vector.broadcast %arg1
// CHECK-NEXT: gpusafe.fma_legacy %arg0, %[[K]], %arg2
func.func @through_two_helpers(%a: vector<3xf32>, %k: f32, %c: vector<3xf32>) -> vector<3xf32> {
  %0 = func.call @scale(%a, %k) : (vector<3xf32>, f32) -> vector<3xf32>
  %1 = arith.addf %0, %c fastmath<contract> : vector<3xf32>
  return %1 : vector<3xf32>
}

// CHECK-LABEL: @two_lanes
// CHECK-DAG: %[[A0:.*]] = vector.extract %arg0[0]
// CHECK-DAG: %[[B0:.*]] = vector.extract %arg1[0]
// CHECK-DAG: %[[A2:.*]] = vector.extract %arg0[2]
// CHECK-DAG: %[[B2:.*]] = vector.extract %arg1[2]
// CHECK-DAG: %[[P:.*]] = gpusafe.mul_legacy %[[A2]], %[[B2]]
// CHECK: gpusafe.fma_legacy %[[A0]], %[[B0]], %[[P]]
func.func @two_lanes(%a: vector<3xf32>, %b: vector<3xf32>) -> f32 {
  %0 = func.call @mul(%a, %b) : (vector<3xf32>, vector<3xf32>) -> vector<3xf32>
  %lanes:3 = vector.to_elements %0 : vector<3xf32>
  %1 = arith.addf %lanes#0, %lanes#2 fastmath<contract> : f32
  return %1 : f32
}

// In its own function the product keeps denormals.
// CHECK-LABEL: @other_denormal_mode
// CHECK-NEXT: call @mul
func.func @other_denormal_mode(%a: vector<3xf32>) -> vector<3xf32>
    attributes {denormal_fp_math = "preserve-sign"} {
  %0 = func.call @mul(%a, %a) : (vector<3xf32>, vector<3xf32>) -> vector<3xf32>
  return %0 : vector<3xf32>
}
