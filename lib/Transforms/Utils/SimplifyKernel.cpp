//===- SimplifyKernel.cpp - Safe cleanup of structured code ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SimplifyKernel.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "PureOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/ScopedHashTable.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct EquivalentOpInfo : llvm::DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return OperationEquivalence::computeHash(
        const_cast<Operation *>(op), OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *lhs, const Operation *rhs) {
    for (Operation *key : {getEmptyKey(), getTombstoneKey()})
      if (lhs == key || rhs == key)
        return lhs == rhs;
    return OperationEquivalence::isEquivalentTo(
        const_cast<Operation *>(lhs), const_cast<Operation *>(rhs),
        OperationEquivalence::IgnoreLocations);
  }
};

class KernelSimplifier {
public:
  void simplifyBlock(Block &block);

private:
  /// Returns the next op to visit, which is null at the end of the block.
  Operation *simplifyOp(Operation *op);

  using OpTable =
      llvm::ScopedHashTable<Operation *, Operation *, EquivalentOpInfo>;
  /// The mergeable ops that dominate the current one.
  OpTable availableOps;
};
} // namespace

static bool hasSafeIntegerFolder(Operation *op) {
  if (auto size = dyn_cast<memref::DimOp>(op))
    return isa<BlockArgument>(size.getSource());
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isIntOrIndex())
    return false;
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp,
          arith::OrIOp>(op))
    return true;
  // The folders compute `index` with 64 bits, and a target may have 32.
  auto isSmallConstant = [](Value operand) {
    std::optional<APInt> constant = getIntConstant(operand);
    return constant && constant->isIntN(31);
  };
  if (isa<arith::SelectOp>(op))
    return isSmallConstant(op->getOperand(0));
  return isa<arith::CmpIOp, arith::DivUIOp, arith::DivSIOp, arith::RemUIOp,
             arith::RemSIOp, arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp,
             arith::MaxUIOp, arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
         llvm::all_of(op->getOperands(), isSmallConstant);
}

Operation *KernelSimplifier::simplifyOp(Operation *op) {
  Block *block = op->getBlock();
  Operation *previous = op->getPrevNode();
  auto getFirstNewOp = [&] {
    return previous ? previous->getNextNode() : &block->front();
  };
  if (auto ifOp = dyn_cast<scf::IfOp>(op)) {
    if (std::optional<APInt> condition = getIntConstant(ifOp.getCondition())) {
      Region &taken = op->getRegion(condition->isZero());
      if (taken.empty())
        op->erase();
      else
        inlineSingleBlockRegion(op, taken);
      return getFirstNewOp();
    }
  }
  SmallVector<Value, 1> folded;
  if (hasSafeIntegerFolder(op) &&
      succeeded(OpBuilder(op).tryFold(op, folded)) && !folded.empty()) {
    op->replaceAllUsesWith(folded);
    op->erase();
    return getFirstNewOp();
  }

  Operation *next = op->getNextNode();
  if (!isThreadLocalPureOp(op)) {
    if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          simplifyBlock(nested);
  } else if (Operation *existing = availableOps.lookup(op)) {
    op->replaceAllUsesWith(existing);
    op->erase();
  } else {
    availableOps.insert(op, op);
  }
  return next;
}

void KernelSimplifier::simplifyBlock(Block &block) {
  OpTable::ScopeTy scope(availableOps);
  Operation *op = block.empty() ? nullptr : &block.front();
  while (op)
    op = simplifyOp(op);
}

void gpusafe::simplifyKernel(Operation *root) {
  for (Region &region : root->getRegions())
    for (Block &block : region)
      KernelSimplifier().simplifyBlock(block);
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->use_empty() && isThreadLocalPureOp(op))
      op->erase();
  });
}
