// The control flow that remains after a guard folds. test/Proof proves the values.
// RUN: gpusafe-opt %s --gpusafe-fold | FileCheck %s

func.func private @effect()

// CHECK-LABEL: @diamond
// CHECK-NEXT: cf.br ^[[JOIN:.*]]
// CHECK-NEXT: ^[[JOIN]]:
// CHECK-NEXT: gpusafe.shli %arg0, %arg1
// CHECK-NEXT: return
func.func @diamond(%x: i32, %n: i64) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i64
  %ok = arith.cmpi ult, %n, %c32 : i64
  cf.cond_br %ok, ^shift, ^join(%c0 : i32)
^shift:
  %amount = arith.trunci %n : i64 to i32
  %v = arith.shli %x, %amount : i32
  cf.br ^join(%v : i32)
^join(%r: i32):
  return %r : i32
}

// CHECK-LABEL: @arm_with_an_effect
// CHECK: %[[R:.*]] = gpusafe.shrui
// CHECK-NEXT: scf.if
// CHECK-NEXT: call @effect
// CHECK-NOT: arith.shrui
// CHECK: return %[[R]]
func.func @arm_with_an_effect(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %r = scf.if %ok -> i32 {
    func.call @effect() : () -> ()
    %v = arith.shrui %x, %n : i32
    scf.yield %v : i32
  } else {
    scf.yield %c0 : i32
  }
  return %r : i32
}

// A shuffle is declared pure, but other threads would participate outside the guard.
// CHECK-LABEL: @shuffle_stays_guarded
// CHECK-NOT: gpusafe.
// CHECK: scf.if
// CHECK-NEXT: gpu.shuffle
func.func @shuffle_stays_guarded(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %r = scf.if %ok -> i32 {
    %first, %valid = gpu.shuffle idx %x, %c0, %c32 : i32
    %v = arith.shli %first, %n : i32
    scf.yield %v : i32
  } else {
    scf.yield %c0 : i32
  }
  return %r : i32
}

// The header's argument is not the join of a diamond: the guard tests the previous amount.
// CHECK-LABEL: @loop_header
// CHECK-NOT: gpusafe.
// CHECK: return
func.func @loop_header(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  cf.br ^header(%c0 : i32)
^header(%r: i32):
  %ok = arith.cmpi ult, %r, %c32 : i32
  %v = arith.shli %x, %r : i32
  cf.cond_br %ok, ^header(%v : i32), ^exit
^exit:
  return %r : i32
}

// Unreachable code may use its own result.
// CHECK-LABEL: @unreachable
func.func @unreachable(%x: i32, %c: i1) -> i32 {
  return %x : i32
^dead:
  %v = arith.shli %r, %r : i32
  %r = arith.select %c, %v, %r : i32
  return %r : i32
}

// With 64-bit indices the first guard is too tight; the second suits any width.
// CHECK-LABEL: @index_values
// CHECK: arith.select
// CHECK-NEXT: gpusafe.shli %arg0, %arg1 : index, index
func.func @index_values(%x: index, %n: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %v = arith.shli %x, %n : index
  %tight = arith.cmpi ult, %n, %c32 : index
  %ok = arith.cmpi ult, %n, %c64 : index
  %0 = arith.select %tight, %v, %c0 : index
  %1 = arith.select %ok, %v, %c0 : index
  return %0, %1 : index, index
}

// CHECK-LABEL: @tensors
// CHECK-NEXT: gpusafe.shrui %arg0, %arg1 : tensor<8x4xi16>, tensor<8x4xi16>
func.func @tensors(%x: tensor<8x4xi16>, %n: tensor<8x4xi16>) -> tensor<8x4xi16> {
  %c0 = arith.constant dense<0> : tensor<8x4xi16>
  %c16 = arith.constant dense<16> : tensor<8x4xi16>
  %ok = arith.cmpi ult, %n, %c16 : tensor<8x4xi16>
  %v = arith.shrui %x, %n : tensor<8x4xi16>
  %r = arith.select %ok, %v, %c0 : tensor<8x4xi1>, tensor<8x4xi16>
  return %r : tensor<8x4xi16>
}

// ^zero is also entered from below, where the guard does not hold.
// CHECK-LABEL: @arm_entered_twice
// CHECK-NOT: gpusafe.
// CHECK: return
func.func @arm_entered_twice(%x: i32, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %x, %n : i32
  cf.cond_br %ok, ^join(%v : i32), ^zero
^zero:
  cf.br ^join(%c0 : i32)
^join(%r: i32):
  %again = arith.cmpi ne, %r, %c0 : i32
  cf.cond_br %again, ^zero, ^exit
^exit:
  return
}

// CHECK-LABEL: @zero_width_amount
// CHECK: gpusafe.shli
func.func @zero_width_amount(%x: i32, %none: i0) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %n = arith.extui %none : i0 to i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}
