//===- KernelPassDialects.h - The dialects of kernel passes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The generated base of each pass in KernelPasses.td names these dialects.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_KERNELPASSDIALECTS_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_KERNELPASSDIALECTS_H

#include "GpuSafe/Transforms/KernelPasses.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_KERNELPASSDIALECTS_H
