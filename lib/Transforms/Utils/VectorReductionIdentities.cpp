//===- VectorReductionIdentities.cpp - Exact identities -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/VectorReductionIdentities.h"
#include "GpuSafe/Models/Reductions.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Replaces the vector.mask around `reduction`, if any, with a select.
static void replaceMaskWithSelect(Operation *reduction,
                                  const Combiner &combiner) {
  auto maskOp = dyn_cast<vector::MaskOp>(reduction->getParentOp());
  if (!maskOp)
    return;
  OpBuilder builder(maskOp);
  Value masked = combiner.createMaskedOperand(
      builder, reduction->getLoc(), maskOp.getMask(), reduction->getOperand(0));
  reduction->setOperand(0, masked);
  reduction->moveBefore(maskOp);
  maskOp->replaceAllUsesWith(reduction);
  maskOp.erase();
}

void gpusafe::correctVectorReductions(Operation *root) {
  SmallVector<std::pair<Operation *, Combiner>> reductions;
  root->walk([&](Operation *op) {
    if (isa<vector::ReductionOp>(op))
      reductions.emplace_back(op, *Combiner::fromReductionOp(op));
    else if (auto multiReduction = dyn_cast<vector::MultiDimReductionOp>(op))
      reductions.emplace_back(op, Combiner{multiReduction.getKind(), {}});
  });
  for (auto [op, combiner] : reductions) {
    Type type = getElementTypeOrSelf(op->getResult(0));
    if (!isa<FloatType>(type) || !combiner.getIdentity(type))
      continue;
    replaceMaskWithSelect(op, combiner);
    bool hasAccumulator = op->getNumOperands() > 1;
    if (!hasAccumulator && combiner.kind == vector::CombiningKind::ADD) {
      OpBuilder builder(op);
      op->insertOperands(1,
                         combiner.createIdentity(builder, op->getLoc(), type));
    }
  }
}
