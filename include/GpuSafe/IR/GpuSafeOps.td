//===- GpuSafeOps.td - Every op of the dialect -------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

include "GpuSafe/IR/ArithmeticOps.td"
include "GpuSafe/IR/ThreadOps.td"
