//===- Remarks.cpp - Remarks of the vectorizer ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Remarks.h"
#include "GpuSafe/Models/LaunchVariant.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numLoopsVectorized, "vectorize",
                  "Number of loops vectorized");
GPUSAFE_STATISTIC(numLoopsNotVectorized, "vectorize",
                  "Number of loops not vectorized");

static remark::RemarkOpts getLoopRemarkOptions(Operation *loop,
                                               StringRef remarkName) {
  auto function = loop->getParentOfType<FunctionOpInterface>();
  return remark::RemarkOpts::name(remarkName)
      .category("gpusafe-fold-tails")
      .function(function ? function.getName() : StringRef());
}

void vectorization::reportFailure(Operation *loop, const Twine &reason) {
  ++numLoopsNotVectorized;
  GPUSAFE_DEBUG("vectorize")
      << describeOp(loop) << " is not vectorized: " << reason;
  // The original kernel has the same loop, before any other pass changed it.
  auto function = loop->getParentOfType<FunctionOpInterface>();
  if (function && function->hasAttr(LaunchVariant::attrName))
    return;
  remark::missed(loop->getLoc(), getLoopRemarkOptions(loop, "not-folded"))
      << remark::reason("loop not vectorized: {0}", reason.str());
}

void vectorization::reportSuccess(Operation *loop, const Twine &configuration) {
  ++numLoopsVectorized;
  GPUSAFE_DEBUG("vectorize")
      << describeOp(loop) << " is vectorized: " << configuration;
  remark::passed(loop->getLoc(), getLoopRemarkOptions(loop, "folded"))
      << remark::add("{0}", configuration.str());
}
