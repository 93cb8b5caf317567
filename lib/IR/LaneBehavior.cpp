//===- LaneBehavior.cpp - Convergence and uniformity of an op -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/LaneBehavior.h"

using namespace mlir;
using namespace mlir::gpusafe;

#include "GpuSafe/IR/LaneBehavior.cpp.inc"

// `Uniformity` has no level for a warpgroup, so both functions round it
// conservatively.

Uniformity gpusafe::getRequiredUniformity(Scope scope) {
  return scope == Scope::Warpgroup ? Uniformity::Workgroup
                                   : getGuaranteedUniformity(scope);
}

Uniformity gpusafe::getGuaranteedUniformity(Scope scope) {
  switch (scope) {
  case Scope::Subgroup:
  case Scope::Warpgroup:
    return Uniformity::Subgroup;
  case Scope::Workgroup:
    return Uniformity::Workgroup;
  case Scope::Cluster:
    return Uniformity::Cluster;
  case Scope::Grid:
    return Uniformity::Uniform;
  }
  llvm_unreachable("unknown scope");
}
