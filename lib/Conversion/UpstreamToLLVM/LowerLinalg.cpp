//===- LowerLinalg.cpp - Linalg ops on buffers as loops -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applies upstream's lowering to each linalg op on buffers, without a pattern
// driver:
//
//   linalg.fill ins(%x) outs(%m)   ->   scf.for %i { memref.store %x, %m[%i] }

#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_LOWERLINALG
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;

GPUSAFE_STATISTIC(numLoweredLinalgOps, "convert-upstream",
                  "Number of linalg ops lowered to loops");

namespace {
struct LowerLinalgPass : gpusafe::impl::LowerLinalgBase<LowerLinalgPass> {
  void runOnOperation() override;
};
} // namespace

// WORKAROUND(linalg-to-loops-canonicalizes, unreported):
// `--convert-linalg-to-loops` folds every op of the module, and gets `mod` of a
// negative induction variable wrong.
void LowerLinalgPass::runOnOperation() {
  IRRewriter rewriter(&getContext());
  getOperation()->walk([&](linalg::LinalgOp op) {
    rewriter.setInsertionPoint(op);
    if (!op.hasPureBufferSemantics() ||
        failed(linalg::linalgOpToLoops(rewriter, op))) {
      GPUSAFE_DEBUG("convert-upstream")
          << op.getLoc() << ": " << op->getName() << " is not lowered to loops";
      return;
    }
    ++numLoweredLinalgOps;
    rewriter.eraseOp(op);
  });
}
