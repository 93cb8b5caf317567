// With an index of 32 bits, -2 is 4294967294. Upstream's folder divides it as a 64-bit number.

// RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s

// CHECK: ret i32 2147483647
gpu.module @kernels attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i32>} {
  func.func @divide_constants() -> index {
    %dividend = arith.constant -2 : index
    %divisor = arith.constant 2 : index
    %quotient = arith.divui %dividend, %divisor : index
    return %quotient : index
  }
}
