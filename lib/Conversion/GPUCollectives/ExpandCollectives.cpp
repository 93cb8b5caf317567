//===- ExpandCollectives.cpp - Expands shuffles and reductions ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Reduces the collectives of device code to shuffles that upstream lowers
// correctly. Shuffles.cpp, SubgroupReduce.cpp and WorkgroupReduce.cpp have the
// expansions, with examples.

#include "../Common/LoweringUnits.h"
#include "GPUCollectives.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_EXPANDCOLLECTIVES
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ExpandCollectivesPass
    : LoweringUnitPass<
          gpusafe::impl::ExpandCollectivesBase<ExpandCollectivesPass>> {
  using LoweringUnitPass::LoweringUnitPass;
  LogicalResult runOnUnit(LoweringUnit &unit) override {
    if (!unit.isDevice())
      return success();
    // The shuffles that the reductions create are legal already.
    legalizeShuffles(unit.module, unit.target);
    expandSubgroupReductions(unit.module, unit.target);
    expandWorkgroupReductions(unit.module, unit.target);
    GPULoweringInfo::get(unit.target)
        .expandOutOfReachShuffles(unit.module, unit.target);
    return success();
  }
};
} // namespace
