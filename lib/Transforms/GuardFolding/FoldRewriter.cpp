//===- FoldRewriter.cpp - Materializes replacements in the IR -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "FoldRewriter.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// The number of ops that one fold may hoist out of its guard.
static constexpr unsigned maxHoistedOps = 12;

/// The trait `Pure` is not enough: upstream gives it to shuffles and to other
/// collectives.
static bool isCheapToSpeculate(Operation *op) {
  return op && op->getNumResults() == 1 &&
         (ScalarOp::match(op->getResult(0)).opcode != Opcode::Unknown ||
          isa<LLVM::InsertElementOp, LLVM::ExtractElementOp, LLVM::PoisonOp>(
              op));
}

//===----------------------------------------------------------------------===//
// Building the replacement
//===----------------------------------------------------------------------===//

/// Returns a value that prevents `value` from being computed before
/// `insertionPoint` with at most `remainingOps` clones, or null.
Value FoldRewriter::findUnhoistableValue(Value value, Operation *insertionPoint,
                                         unsigned &remainingOps) {
  if (dominance.properlyDominates(value, insertionPoint))
    return nullptr;
  Operation *op = value.getDefiningOp();
  if (remainingOps == 0 || !isCheapToSpeculate(op))
    return value;
  --remainingOps;
  for (Value operand : op->getOperands())
    if (Value unhoistable =
            findUnhoistableValue(operand, insertionPoint, remainingOps))
      return unhoistable;
  return nullptr;
}

LogicalResult FoldRewriter::checkMaterializable(FoldMatchResult &match,
                                                Operation *insertionPoint) {
  auto reject = [&](const Twine &reason) {
    match.failureReason =
        ("'" + match.raised->getOpName() + "' needs " + reason).str();
    return failure();
  };
  unsigned remainingOps = maxHoistedOps;
  SmallVector<Expr *> worklist = {match.replacement};
  while (!worklist.empty()) {
    Expr *expr = worklist.pop_back_val();
    if (expr->value) {
      if (Value unhoistable =
              findUnhoistableValue(expr->value, insertionPoint, remainingOps)) {
        if (remainingOps == 0)
          return reject("more than " + Twine(maxHoistedOps) +
                        " ops to be hoisted out of the guard");
        Operation *op = unhoistable.getDefiningOp();
        std::string name =
            op ? ("the result of '" + op->getName().getStringRef() + "'").str()
               : "a block argument";
        return reject(name + ", which cannot be hoisted out of the guard");
      }
    } else if (expr->is(Opcode::Select)) {
      return reject("a value that the guard's control flow selects");
    }
    if (expr->is(Opcode::Freeze) && !LLVM::isCompatibleType(expr->type))
      return reject(llvm::formatv("a frozen value of type {0}, which "
                                  "'llvm.freeze' does not accept",
                                  expr->type));
    if (!expr->value)
      llvm::append_range(worklist, expr->operands);
  }
  return success();
}

/// Returns `value`, or a clone of it that dominates `insertionPoint`.
Value FoldRewriter::hoist(Value value, Operation *insertionPoint,
                          IRMapping &mapping) {
  if (mapping.contains(value) ||
      dominance.properlyDominates(value, insertionPoint))
    return mapping.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  assert(isCheapToSpeculate(op) && "checkMaterializable must reject this op");
  for (Value operand : op->getOperands())
    hoist(operand, insertionPoint, mapping);
  // An attribute may state a fact that holds only under the guard.
  Operation *clone = rewriter.clone(*op, mapping);
  clone->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  return clone->getResult(0);
}

Value FoldRewriter::cloneOrigin(Expr *expr, SmallVector<Value> operands) {
  // In the LLVM dialect, a splat is a shufflevector of an insertelement.
  if (isa<LLVM::ShuffleVectorOp>(expr->origin)) {
    Type type = expr->origin->getOperand(0).getType();
    Value poison = LLVM::PoisonOp::create(rewriter, location, type);
    Value zero = LLVM::ConstantOp::create(rewriter, location,
                                          rewriter.getI32IntegerAttr(0));
    Value inserted = LLVM::InsertElementOp::create(rewriter, location, poison,
                                                   operands[0], zero);
    operands = {inserted, poison};
  }
  Operation *clone = rewriter.clone(*expr->origin);
  clone->setOperands(operands);
  clone->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  dropPoisonAndFastMathFlags(clone);
  if (expr->op.noUnsignedWrap)
    setNoUnsignedWrap(clone);
  return clone->getResult(0);
}

Operation *FoldRewriter::createRaisedOp(Expr *expr, ValueRange operands) {
  arith::FastMathFlags flags = toArithFlags(expr->op.fastMath);
  if (expr->is(Opcode::MulLegacy))
    return MulLegacyOp::create(rewriter, location, operands[0], operands[1],
                               flags);
  if (expr->is(Opcode::FmaLegacy))
    return FmaLegacyOp::create(rewriter, location, operands[0], operands[1],
                               operands[2], flags);
  assert(expr->is(Opcode::ClampedShift) && "expected a gpusafe op");
  if (expr->op.shiftKind == ShiftKind::Left)
    return ShLIOp::create(rewriter, location, operands[0], operands[1]);
  if (expr->op.shiftKind == ShiftKind::LogicalRight)
    return ShRUIOp::create(rewriter, location, operands[0], operands[1]);
  return ShRSIOp::create(rewriter, location, operands[0], operands[1]);
}

Value FoldRewriter::materialize(Expr *expr, Operation *insertionPoint,
                                IRMapping &mapping) {
  if (expr->value)
    return hoist(expr->value, insertionPoint, mapping);

  SmallVector<Value> operands;
  for (Expr *operand : expr->operands)
    operands.push_back(materialize(operand, insertionPoint, mapping));
  if (expr->origin)
    return cloneOrigin(expr, std::move(operands));
  if (expr->is(Opcode::Freeze))
    return LLVM::FreezeOp::create(rewriter, location, operands[0]);
  if (expr->is(Opcode::FNeg))
    return createNegation(rewriter, insertionPoint, operands[0]);
  raisedOp = createRaisedOp(expr, operands);
  return raisedOp->getResult(0);
}

Operation *FoldRewriter::replace(Value root, const FoldMatchResult &match,
                                 Operation *insertionPoint) {
  location = root.getLoc();
  if (isa<BlockArgument>(root) && isa<UnknownLoc>(location))
    location = insertionPoint->getLoc();
  rewriter.setInsertionPoint(insertionPoint);
  raisedOp = nullptr;
  IRMapping mapping;
  Value replacement = materialize(match.replacement, insertionPoint, mapping);
  assert(raisedOp && "the replacement contains no gpusafe op");
  assert(replacement.getType() == root.getType() && "a fold changed the type");
  root.replaceAllUsesWith(replacement);

  // An scf.if with other effects or results stays. Its arms yield the
  // replacement, so that the old code in them dies.
  SmallVector<Value> maybeDead;
  if (auto ifOp = root.getDefiningOp<scf::IfOp>()) {
    for (scf::YieldOp yield : {ifOp.thenYield(), ifOp.elseYield()}) {
      OpOperand &use =
          yield->getOpOperand(cast<OpResult>(root).getResultNumber());
      maybeDead.push_back(use.get());
      use.set(replacement);
    }
  }
  maybeDead.push_back(root);
  for (Value value : maybeDead)
    eraseDeadCode(value);
  return raisedOp;
}

//===----------------------------------------------------------------------===//
// Dead code
//===----------------------------------------------------------------------===//

/// Detaches `op` if it is dead, and adds its operands to `worklist`.
void FoldRewriter::detachDeadOp(Operation *op,
                                SmallVectorImpl<Value> &worklist) {
  if (!isCheapToSpeculate(op) && !(isa<scf::IfOp>(op) && isOpTriviallyDead(op)))
    return;
  op->walk([&](Operation *nested) {
    llvm::append_range(worklist, nested->getOperands());
    erasedValues.insert_range(nested->getResults());
  });
  op->dropAllReferences();
  op->remove();
  detachedOps.push_back(op);
}

/// Erases the unused `argument` if it belongs to the join of a diamond, and
/// adds its incoming values to `worklist`.
void FoldRewriter::eraseDeadArgument(BlockArgument argument,
                                     SmallVectorImpl<Value> &worklist) {
  Block *join = argument.getOwner();
  std::optional<Diamond> diamond = Diamond::findByJoin(join, dominance);
  if (!diamond)
    return;
  unsigned index = argument.getArgNumber();
  for (BlockOperand &edge : join->getUses()) {
    SuccessorOperands operands =
        cast<BranchOpInterface>(edge.getOwner())
            .getSuccessorOperands(edge.getOperandNumber());
    worklist.push_back(operands[index]);
    operands.erase(index);
  }
  erasedValues.insert(argument);
  join->eraseArgument(index);
  simplifiedDiamonds.push_back(*diamond);
}

void FoldRewriter::eraseDeadCode(Value value) {
  SmallVector<Value> worklist = {value};
  while (!worklist.empty()) {
    Value candidate = worklist.pop_back_val();
    if (isErased(candidate) || !candidate.use_empty())
      continue;
    if (Operation *op = candidate.getDefiningOp())
      detachDeadOp(op, worklist);
    else
      eraseDeadArgument(cast<BlockArgument>(candidate), worklist);
  }
}

/// Returns whether `diamond` has no result and no effect.
static bool isDeadDiamond(const Diamond &diamond) {
  return diamond.join->getNumArguments() == 0 &&
         llvm::all_of(diamond.arms, [](Block *arm) {
           return llvm::all_of(arm->without_terminator(), [](Operation &op) {
             return isCheapToSpeculate(&op);
           });
         });
}

void FoldRewriter::finalize(Operation *rootOp) {
  bool changedCfg = false;
  for (const Diamond &diamond : simplifiedDiamonds) {
    // The diamond may be nested in an op that has since been detached.
    if (!rootOp->isAncestor(diamond.head->getParentOp()) ||
        !isDeadDiamond(diamond))
      continue;
    Operation *branch = diamond.head->getTerminator();
    rewriter.setInsertionPoint(branch);
    if (isa<LLVM::LLVMDialect>(branch->getDialect()))
      rewriter.replaceOpWithNewOp<LLVM::BrOp>(branch, diamond.join);
    else
      rewriter.replaceOpWithNewOp<cf::BranchOp>(branch, diamond.join);
    changedCfg = true;
  }
  for (Operation *op : detachedOps)
    op->destroy();
  if (!changedCfg)
    return;
  (void)eraseUnreachableBlocks(rewriter, rootOp->getRegions());
  // Otherwise DCE would erase inline assembly whose results are unused.
  markInlineAsmSideEffects(rootOp);
  (void)runRegionDCE(rewriter, rootOp->getRegions());
}
