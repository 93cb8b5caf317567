//===- SubgroupInstructions.h - Fast reductions ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_SUBGROUPINSTRUCTIONS_H
#define GPUSAFE_MODELS_SUBGROUPINSTRUCTIONS_H

#include "GpuSafe/Models/Reductions.h"
#include "GpuSafe/Models/Target.h"

namespace mlir::gpusafe {

/// A unit attribute of a `uniform` gpu.subgroup_reduce. It states that the
/// result matters only in a subgroup that has all its lanes.
constexpr StringLiteral fullSubgroupAttrName = "gpusafe.full_subgroup";

/// Returns whether NVIDIA's `redux.sync` on `target` can reduce `type` by
/// `kind`.
bool hasReduxInstruction(const Target &target, vector::CombiningKind kind,
                         Type type);

/// Returns whether `target` has AMD's data-parallel primitives (DPP), with
/// which an instruction reads an operand from another lane of its row of 16.
bool hasDataParallelPrimitives(const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_SUBGROUPINSTRUCTIONS_H
