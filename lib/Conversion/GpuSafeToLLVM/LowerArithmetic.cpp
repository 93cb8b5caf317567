//===- LowerArithmetic.cpp - Lowers shifts and legacy products ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../Common/TargetLoweringInfo.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafeLowering.h"

using namespace mlir;
using namespace mlir::gpusafe;

static Opcode getResultOpcode(Operation *op) {
  return op->getNumResults() == 1 ? ScalarOp::match(op->getResult(0)).opcode
                                  : Opcode::Unknown;
}

StringRef gpusafe::getUnsupportedTypeReason(Operation *op) {
  Type type = op->getResult(0).getType();
  auto vector = dyn_cast<VectorType>(type);
  if (isa<TensorType>(type))
    return "on tensors cannot be lowered; run "
           "--convert-elementwise-to-linalg and bufferize";
  if (vector && vector.getRank() > 1 &&
      llvm::is_contained(vector.getScalableDims().drop_back(), true))
    return "cannot be lowered: LLVM can scale only the last dimension of a "
           "vector";
  return {};
}

LogicalResult gpusafe::lowerArithmetic(Operation *root, const Target &target,
                                       LoweringPhase phase,
                                       unsigned indexWidth) {
  std::unique_ptr<ArithmeticSequences> sequences =
      TargetLoweringInfo::get(target).createArithmeticSequences(target, phase);
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (llvm::is_contained(
            {Opcode::ClampedShift, Opcode::MulLegacy, Opcode::FmaLegacy},
            getResultOpcode(op)))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (StringRef reason = getUnsupportedTypeReason(op); !reason.empty())
      return op->emitOpError(reason)
             << " (the result has type " << op->getResult(0).getType() << ")";
    if (getResultOpcode(op) == Opcode::ClampedShift)
      lowerShift(op, *sequences, indexWidth);
    else
      lowerProduct(op, *sequences);
  }
  return success();
}
