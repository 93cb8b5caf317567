// RUN: env GPUSAFE_DEBUG=fold,fold-proof GPUSAFE_STATISTICS=1 \
// RUN:   gpusafe-opt %s --gpusafe-fold=target=sm_90 -o %t.mlir 2>&1 | FileCheck %s

// CHECK: [fold-proof] from 0, span 31: source term #[[SHIFT:[0-9]+]], target term #[[SHIFT]]
// CHECK: [fold-proof] from 32, span {{[0-9]+}}: source 0, target 0
// CHECK: [fold] clamped-shift candidate at
// CHECK-NEXT: removes 3 ops; needs 1
// CHECK-NEXT: folded to gpusafe.shli(%arg0, %arg1)
// CHECK: 1 {{.*}}Number of folds applied
func.func @shift(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %in_range = arith.cmpi ult, %n, %c32 : i32
  %shifted = arith.shli %x, %n : i32
  %result = arith.select %in_range, %shifted, %c0 : i32
  return %result : i32
}
