//===- CutAffineChains.cpp - Limits composed affine maps ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's patterns compose a chain of affine.apply into one expression,
// whose size may double with each op:
//
//   %b = affine.apply affine_map<(d) -> (d floordiv 3 + d mod 5)>(%a)
//   %c = affine.apply affine_map<(d) -> (d floordiv 3 + d mod 5)>(%b)
//
// An op whose composed expression would have more than 256 terms is lowered to
// arith, which ends the chain.

#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "UpstreamLowering.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CUTAFFINECHAINS
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numCutAffineChains, "convert-upstream",
                  "Number of affine.apply ops lowered to end a chain");

void gpusafe::cutAffineChains(Operation *root) {
  constexpr uint64_t maxTerms = 256;
  DenseMap<Value, uint64_t> termCounts;
  root->walk([&](affine::AffineApplyOp op) {
    AffineMap map = op.getAffineMap();
    uint64_t termCount = 0;
    map.getResult(0).walk([&](AffineExpr term) {
      Value operand;
      if (auto dim = dyn_cast<AffineDimExpr>(term))
        operand = op.getDimOperands()[dim.getPosition()];
      else if (auto symbol = dyn_cast<AffineSymbolExpr>(term))
        operand = op.getSymbolOperands()[symbol.getPosition()];
      termCount += termCounts.lookup_or(operand, 1);
    });
    if (termCount <= maxTerms) {
      termCounts[op] = termCount;
      return;
    }
    GPUSAFE_DEBUG("convert-upstream")
        << op.getLoc() << ": affine.apply would compose to " << termCount
        << " terms";
    ++numCutAffineChains;
    IRRewriter rewriter(op);
    // An op that cannot be lowered stays, and fails the conversion.
    (void)lowerAffineOp(rewriter, op);
  });
}

namespace {
struct CutAffineChainsPass
    : gpusafe::impl::CutAffineChainsBase<CutAffineChainsPass> {
  void runOnOperation() override { cutAffineChains(getOperation()); }
};
} // namespace
