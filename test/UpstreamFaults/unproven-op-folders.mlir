// (%small - %large) + %large folds to %small, though it rounds to 0 for 1.0 and 1e30.
// RUN: mlir-opt %s --convert-linalg-to-loops | FileCheck %s

// CHECK: func.func @subtract_and_add(%[[SMALL:[^:]*]]:
// CHECK-NEXT: return %[[SMALL]] :
func.func @subtract_and_add(%small: complex<f32>, %large: complex<f32>) -> complex<f32> {
  %difference = complex.sub %small, %large : complex<f32>
  %sum = complex.add %difference, %large : complex<f32>
  return %sum : complex<f32>
}
