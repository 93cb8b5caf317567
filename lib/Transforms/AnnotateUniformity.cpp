//===- AnnotateUniformity.cpp - Attaches analysis results as attributes ---===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Shows the results of the uniformity analysis, for tests and debugging.
//
//   %tid = gpu.thread_id x
//   gpu.barrier
//
// becomes
//
//   %tid = gpu.thread_id x {uniformity = ["divergent"]}
//   gpu.barrier {collective = "workgroup all"}

#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Transforms/Passes.h"

#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_ANNOTATEUNIFORMITY
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct AnnotateUniformityPass
    : gpusafe::impl::AnnotateUniformityBase<AnnotateUniformityPass> {
  void runOnOperation() override;
};
} // namespace

void AnnotateUniformityPass::runOnOperation() {
  UniformityAnalysis analysis(getOperation());
  CollectiveReachability collectives(analysis.getCallGraph());
  Builder builder(&getContext());
  auto getUniformityArray = [&](ValueRange values) {
    return builder.getStrArrayAttr(
        llvm::map_to_vector(values, [&](Value value) {
          return stringifyUniformity(analysis.get(value).level);
        }));
  };

  auto annotate = [&](Operation *op) {
    if (op->getNumResults())
      op->setDiscardableAttr("uniformity",
                             getUniformityArray(op->getResults()));
    if (op->getNumSuccessors() > 1 || isa<RegionBranchOpInterface>(op))
      op->setDiscardableAttr(
          "control", builder.getStringAttr(
                         stringifyUniformity(analysis.getControl(op).level)));
    if (std::optional<Collective> collective = collectives.getCollective(op))
      op->setDiscardableAttr(
          "collective", builder.getStringAttr(
                            stringifyScope(collective->scope) + " " +
                            stringifyParticipation(collective->participation)));
    // A block cannot have attributes, so those of its arguments go on its
    // terminator.
    Block *block = op->getBlock();
    if (op == &block->back() && block->getNumArguments())
      op->setDiscardableAttr("block_arguments",
                             getUniformityArray(block->getArguments()));
  };
  for (Operation *function : collectives.getDeviceFunctions())
    function->getRegion(0).walk(annotate);
}
