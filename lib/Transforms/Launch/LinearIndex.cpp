//===- LinearIndex.cpp - Indices as sums of multiples ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LinearIndex.h"
#include "GpuSafe/Models/ScalarOp.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::reblocking;

/// Returns the other operand and the factor, if `op` multiplies by a constant.
static std::optional<std::pair<Value, uint64_t>> matchScaling(Operation *op) {
  if (!isa<arith::MulIOp, arith::ShLIOp>(op))
    return std::nullopt;
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  if (isa<arith::MulIOp>(op) && getIntConstant(lhs))
    std::swap(lhs, rhs);
  std::optional<APInt> constant = getIntConstant(rhs);
  if (constant && isa<arith::MulIOp>(op))
    return {{lhs, constant->getSExtValue()}};
  if (constant && constant->ult(31))
    return {{lhs, uint64_t(1) << constant->getZExtValue()}};
  return std::nullopt;
}

bool reblocking::isLinearOp(Operation *op) {
  if (op->getNumResults() != 1)
    return false;
  Type type = op->getResult(0).getType();
  if (!type.isIndex() && !type.isSignlessInteger(32) &&
      !type.isSignlessInteger(64))
    return false;
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return type.isInteger(32);
  return isa<arith::AddIOp, arith::SubIOp>(op) || matchScaling(op);
}

static void addLinearTerms(Value value, uint64_t factor, LinearIndex &index,
                           unsigned &remainingOps) {
  Operation *op = value.getDefiningOp();
  if (auto constant = getIntConstant(value);
      constant && constant->getBitWidth() <= 64) {
    index.constant += factor * constant->getSExtValue();
  } else if (op && remainingOps && isLinearOp(op)) {
    --remainingOps;
    if (auto scaling = matchScaling(op))
      return addLinearTerms(scaling->first, factor * scaling->second, index,
                            remainingOps);
    addLinearTerms(op->getOperand(0), factor, index, remainingOps);
    if (op->getNumOperands() == 2)
      addLinearTerms(op->getOperand(1),
                     isa<arith::SubIOp>(op) ? -factor : factor, index,
                     remainingOps);
  } else if (auto *term = llvm::find_if(
                 index.terms,
                 [&](const auto &other) { return other.variable == value; });
             term != index.terms.end()) {
    term->coefficient += factor;
  } else {
    index.addTerm(value, factor);
  }
}

LinearIndex reblocking::expandLinearIndex(Value value) {
  LinearIndex index;
  unsigned remainingOps = 32;
  addLinearTerms(value, 1, index, remainingOps);
  llvm::erase_if(index.terms,
                 [](const auto &term) { return !term.coefficient; });
  return index;
}

uint64_t reblocking::getCoefficient(const LinearIndex &index, Value variable) {
  for (const auto &term : index.terms)
    if (term.variable == variable)
      return term.coefficient;
  return 0;
}

Value reblocking::emitLinearIndex(IntegerBuilder &builder,
                                  const LinearIndex &index, Type type) {
  Value sum;
  for (const auto &[variable, coefficient] : index.terms) {
    Value term = builder.createIntCast(variable, type);
    if (coefficient != 1)
      term = builder.createMul(term, coefficient);
    sum = sum ? builder.createAdd(sum, term) : term;
  }
  if (!sum)
    return builder.createConstant(type, index.constant);
  return index.constant ? builder.createAdd(sum, index.constant) : sum;
}
