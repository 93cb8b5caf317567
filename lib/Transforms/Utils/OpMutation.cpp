//===- OpMutation.cpp - Small changes to ops of any dialect ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/OpMutation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

Block *gpusafe::splitBlockBefore(Operation *op) {
  Block *head = op->getBlock();
  Block *tail = head->splitBlock(op);
  if (!head->isEntryBlock())
    return tail;
  for (auto variable : llvm::to_vector(tail->getOps<LLVM::AllocaOp>())) {
    if (auto size = variable.getArraySize().getDefiningOp<LLVM::ConstantOp>()) {
      variable->moveBefore(head, head->begin());
      size->moveBefore(variable);
    }
  }
  return tail;
}

static void replaceOverflowFlags(Operation *op,
                                 arith::IntegerOverflowFlags arithFlags,
                                 LLVM::IntegerOverflowFlags llvmFlags) {
  if (auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(
        flags.getIntegerOverflowAttrName(),
        arith::IntegerOverflowFlagsAttr::get(op->getContext(), arithFlags));
  if (auto flags = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
    flags.setOverflowFlags(llvmFlags);
}

void gpusafe::dropPoisonAndFastMathFlags(Operation *op) {
  replaceOverflowFlags(op, arith::IntegerOverflowFlags::none,
                       LLVM::IntegerOverflowFlags::none);
  for (StringRef name : {"isExact", "isDisjoint", "nonNeg"})
    if (op->getInherentAttr(name))
      op->setInherentAttr(StringAttr::get(op->getContext(), name), {});
  if (auto flags = dyn_cast<arith::ArithFastMathInterface>(op))
    op->setAttr(flags.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(), {}));
  if (auto flags = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    op->setAttr(flags.getFastmathAttrName(),
                LLVM::FastmathFlagsAttr::get(op->getContext(), {}));
}

void gpusafe::setNoUnsignedWrap(Operation *op) {
  replaceOverflowFlags(op, arith::IntegerOverflowFlags::nuw,
                       LLVM::IntegerOverflowFlags::nuw);
}

Value gpusafe::createNegation(OpBuilder &builder, Operation *like,
                              Value value) {
  if (isa<LLVM::LLVMDialect>(like->getDialect()))
    return LLVM::FNegOp::create(builder, like->getLoc(), value);
  return arith::NegFOp::create(builder, like->getLoc(), value);
}

// WORKAROUND(assembly-with-memory-effects-erased, unreported): MLIR erases
// inline assembly that touches memory unless it has `has_side_effects`.
void gpusafe::markInlineAsmSideEffects(Operation *root) {
  root->walk([](LLVM::InlineAsmOp assembly) {
    // A '*' marks an indirect operand, which is passed by its address.
    StringRef constraints = assembly.getConstraints();
    if (llvm::all_of(assembly->getResultTypes(),
                     llvm::IsaPred<LLVM::LLVMVoidType>) ||
        constraints.contains("~{memory}") || constraints.contains('*'))
      assembly.setHasSideEffects(true);
  });
}
