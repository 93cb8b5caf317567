//===- SubgroupInstructions.cpp - Fast reductions -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/SubgroupInstructions.h"

#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::hasReduxInstruction(const Target &target,
                                  vector::CombiningKind kind, Type type) {
  using enum vector::CombiningKind;
  if (getNVIDIAComputeCapability(target.chip) < 80 ||
      !type.isSignlessInteger() || kind == MUL)
    return false;
  // A narrow integer is extended, and a bitwise operator acts on each word.
  unsigned width = type.getIntOrFloatBitWidth();
  return (width >= 1 && width <= 32) ||
         (width == 64 && (kind == AND || kind == OR || kind == XOR));
}

bool gpusafe::hasDataParallelPrimitives(const Target &target) {
  return target.triple.isAMDGCN() &&
         llvm::AMDGPU::getIsaVersion(target.chip).Major >= 8;
}
