//===- CheckFile.cpp - Runs the checker on a input file ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/CheckFile.h"
#include "GpuSafe/Parser/Parser.h"

using namespace mlir;
using namespace mlir::gpusafe;

FailureOr<CheckResult>
gpusafe::checkFile(const std::shared_ptr<llvm::SourceMgr> &sources,
                   MLIRContext &context, const CheckOptions &options) {
  ParsedInput input;
  input.keepsMetadata = false;
  if (failed(input.parse(sources, context)))
    return failure();
  return check(*input.module, options);
}
