//===- Describe.cpp - Names of ops and values in remarks ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Describe.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

std::string gpusafe::describeOp(Operation *op) {
  std::string text = ("'" + op->getName().getStringRef() + "'").str();
  if (auto position = op->getLoc()->findInstanceOf<FileLineColLoc>())
    text +=
        llvm::formatv(" at {0}:{1}", position.getLine(), position.getColumn());
  return text;
}

std::string gpusafe::describeValue(Value value) {
  if (Operation *op = value.getDefiningOp())
    return "the result of " + describeOp(op);
  auto argument = cast<BlockArgument>(value);
  return llvm::formatv("argument #{0} of {1}", argument.getArgNumber(),
                       describeOp(argument.getOwner()->getParentOp()));
}
