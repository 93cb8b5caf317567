//===- CheckPass.cpp - The gpusafe-check pass -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CHECKCOLLECTIVES
#include "GpuSafe/Check/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct CheckPass : gpusafe::impl::CheckCollectivesBase<CheckPass> {
  using Base::Base;
  LogicalResult initialize(MLIRContext *context) override;
  void runOnOperation() override;

  FailureOr<CheckOptions> options;
};
} // namespace

FailureOr<CheckOptions>
gpusafe::parseCheckOptions(MLIRContext *context, StringRef target,
                           ArrayRef<int64_t> blockSize) {
  CheckOptions options;
  if (!target.empty()) {
    llvm::Expected<Target> parsedTarget = Target::parseGPU(target);
    if (!parsedTarget)
      return emitError(UnknownLoc::get(context),
                       llvm::toString(parsedTarget.takeError()));
    options.setTarget(*parsedTarget);
  }
  options.blockSize = toDimensions(blockSize);
  if (!blockSize.empty() && !options.blockSize)
    return emitError(UnknownLoc::get(context), blockSizeRule);
  return options;
}

LogicalResult CheckPass::initialize(MLIRContext *context) {
  options = parseCheckOptions(context, target, *blockSize);
  return options;
}

void CheckPass::runOnOperation() {
  if (failed(emitFindings(check(getOperation(), *options).findings,
                          &getContext(), warningsAreErrors)))
    signalPassFailure();
  markAllAnalysesPreserved();
}
