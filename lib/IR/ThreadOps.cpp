//===- ThreadOps.cpp - Convergence and uniformity ops ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::gpusafe;

LogicalResult ConvergentOp::verify() {
  Participation participation = getParticipation();
  StringRef name = stringifyParticipation(participation);
  bool needsOperand = participation == Participation::Mask ||
                      participation == Participation::Count;
  if (needsOperand != static_cast<bool>(getMembers()))
    return emitOpError("with participation '")
           << name << (needsOperand ? "' needs an" : "' takes no")
           << " operand";
  if (participation == Participation::Mask && getScope() != Scope::Subgroup)
    return emitOpError("with participation 'mask' expects the scope "
                       "'subgroup', but got '")
           << stringifyScope(getScope()) << "'";
  if (participation == Participation::Count &&
      !getMembers().getType().isInteger(32))
    return emitOpError("expects a thread count of type 'i32', but got ")
           << getMembers().getType();
  return success();
}

void ConvergentOp::getSuccessorRegions(
    RegionBranchPoint point, SmallVectorImpl<RegionSuccessor> &successors) {
  if (point.isParent())
    successors.emplace_back(&getRegion());
  else
    successors.emplace_back(getOperation(), getResults());
}

OpFoldResult NonUniformOp::fold(FoldAdaptor adaptor) {
  if (adaptor.getValue() || getValue().getDefiningOp<NonUniformOp>())
    return getValue();
  return {};
}

OpFoldResult AssumeUniformOp::fold(FoldAdaptor adaptor) {
  // Other threads may be converged in another block, so an assumption there is
  // not redundant.
  auto earlier = getValue().getDefiningOp<AssumeUniformOp>();
  bool isRedundant = earlier && earlier->getBlock() == (*this)->getBlock() &&
                     earlier.getScope() >= getScope();
  if (adaptor.getValue() || isRedundant)
    return getValue();
  return {};
}

LogicalResult AssumeUniformOp::canonicalize(AssumeUniformOp op,
                                            PatternRewriter &rewriter) {
  // The op's effect only prevents code motion, so an unused assumption is dead.
  if (!op->use_empty())
    return failure();
  rewriter.eraseOp(op);
  return success();
}

void NonUniformOp::inferResultRanges(ArrayRef<ConstantIntRanges> ranges,
                                     SetIntRangeFn setRange) {
  setRange(getResult(), ranges[0]);
}

void AssumeUniformOp::inferResultRanges(ArrayRef<ConstantIntRanges> ranges,
                                        SetIntRangeFn setRange) {
  setRange(getResult(), ranges[0]);
}

Operation *ConvergentOp::getOnlyOp() {
  Block &body = getRegion().front();
  return getRegion().hasOneBlock() &&
                 llvm::hasSingleElement(body.without_terminator())
             ? &body.front()
             : nullptr;
}

LaneBehavior ConvergentOp::getLaneBehavior() {
  LaneBehavior behavior;
  behavior.collective = {getScope(), getParticipation(), getMembers()};
  return behavior;
}

LaneBehavior NonUniformOp::getLaneBehavior() { return {}; }

LaneBehavior AssumeUniformOp::getLaneBehavior() {
  return {std::nullopt, getGuaranteedUniformity(getScope()), {}};
}
