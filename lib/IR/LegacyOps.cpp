//===- LegacyOps.cpp - Folders of the legacy products ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ConstantFolding.h"
#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/IR/Semantics.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Folds the legacy product `op` on `constants`. Returns null if an operand or
/// the result is a denormal that the function may flush.
static Attribute foldLegacyProduct(Operation *op,
                                   ArrayRef<Attribute> constants) {
  Type type = op->getResult(0).getType();
  if (!hasExactTypes(op, constants))
    return {};
  return foldElementwise<FloatAttr>(
      constants, type,
      [&](ArrayRef<APFloat> operands) -> std::optional<APFloat> {
        semantics::ConstantAlgebra ops;
        APFloat result =
            operands.size() == 2
                ? semantics::mulLegacy(ops, operands[0], operands[1])
                : semantics::fmaLegacy(ops, operands[0], operands[1],
                                       operands[2]);
        auto isDenormal = [](const APFloat &a) { return a.isDenormal(); };
        if ((isDenormal(result) || llvm::any_of(operands, isDenormal)) &&
            !preservesDenormals(op, type))
          return std::nullopt;
        return result;
      });
}

static bool hasZeroFactor(ArrayRef<Attribute> constants) {
  return matchPattern(constants[0], m_AnyZeroFloat()) ||
         matchPattern(constants[1], m_AnyZeroFloat());
}

OpFoldResult MulLegacyOp::fold(FoldAdaptor adaptor) {
  if (hasZeroFactor(adaptor.getOperands()))
    return getZeroAttr(getType());
  // This needs `nsz`, because the legacy product of -0.0 and 1.0 is +0.0.
  if (arith::bitEnumContainsAll(getFastmath(), arith::FastMathFlags::nsz) &&
      matchPattern(adaptor.getRhs(), m_OneFloat()) &&
      preservesDenormals(*this, getType()))
    return getLhs();
  return foldLegacyProduct(*this, adaptor.getOperands());
}

OpFoldResult FmaLegacyOp::fold(FoldAdaptor adaptor) {
  if (isPoison(adaptor.getAddend()))
    return getAddend();
  if (hasZeroFactor(adaptor.getOperands())) {
    Attribute zero = getZeroAttr(getType());
    if (Attribute sum =
            foldLegacyProduct(*this, {zero, zero, adaptor.getAddend()}))
      return sum;
  }
  return foldLegacyProduct(*this, adaptor.getOperands());
}

LogicalResult FmaLegacyOp::canonicalize(FmaLegacyOp op,
                                        PatternRewriter &rewriter) {
  // A zero of either sign changes no product: +0.0 stays +0.0, and a product
  // that underflows keeps its sign, because the sum is rounded only once.
  if (!matchPattern(op.getAddend(), m_AnyZeroFloat()))
    return failure();
  rewriter.replaceOpWithNewOp<MulLegacyOp>(op, op.getLhs(), op.getRhs(),
                                           op.getFastmath());
  return success();
}
