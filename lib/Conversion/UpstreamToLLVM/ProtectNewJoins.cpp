//===- ProtectNewJoins.cpp - Protects the joins of a lowering -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Protection runs before lowering, but an atomic, a reduction or a vector
// transfer may then expand to branches. This adds a reconvergence marker to
// each join that a collective depends on, and lowers the markers:
//
//   ^exit:                 // of a compare-and-swap loop
//     llvm.call @llvm.sideeffect() {convergent}   // new
//     nvvm.barrier0
//
// It needs the uniformity analysis of the whole module, so it is skipped if the
// earlier passes have recorded that they created no join.

#include "../Common/LoweringUnits.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PROTECTNEWJOINS
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numReprotectedModules, "convert-upstream",
                  "Number of modules protected again after lowering");

static OpPassManager buildJoinProtectionPipeline() {
  OpPassManager pm(ModuleOp::getOperationName());
  pm.addPass(createProtect({/*pinsOnly=*/true}));
  pm.addPass(createConvertToLLVM());
  return pm;
}

namespace {
struct ProtectNewJoinsPass
    : gpusafe::impl::ProtectNewJoinsBase<ProtectNewJoinsPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    buildJoinProtectionPipeline().getDependentDialects(registry);
  }
  void runOnOperation() override;
};
} // namespace

void ProtectNewJoinsPass::runOnOperation() {
  auto units = getCachedAnalysis<LoweringUnitAnalysis>();
  if (units && !units->get().mayHaveNewJoins()) {
    GPUSAFE_DEBUG("convert-upstream") << "no new joins to protect";
    return markAllAnalysesPreserved();
  }
  ++numReprotectedModules;
  OpPassManager pm = buildJoinProtectionPipeline();
  if (failed(runPipeline(pm, getOperation())))
    signalPassFailure();
}
