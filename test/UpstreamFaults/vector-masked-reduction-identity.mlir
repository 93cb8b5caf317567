// A disabled lane counts as the negative float nearest to zero. The right maximum is -2.

// RUN: mlir-opt %s --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// CHECK: -1.4013e-45

func.func @main() {
  %lanes = arith.constant dense<[-2.0, 5.0]> : vector<2xf32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %maximum = vector.mask %mask {
    vector.reduction <maximumf>, %lanes : vector<2xf32> into f32
  } : vector<2xi1> -> f32
  vector.print %maximum : f32
  return
}
