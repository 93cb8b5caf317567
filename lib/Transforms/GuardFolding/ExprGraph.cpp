//===- ExprGraph.cpp - Expression view of SSA values ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ExprGraph.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// A guard has only a few conditions. This bound keeps the pass linear.
static constexpr unsigned maxDiamondArms = 12;

Expr::Expr(Type type)
    : type(type), elementType(getElementTypeOrSelf(type)),
      isFloat(isa<FloatType>(elementType)) {}

std::optional<APInt> Expr::getIntConstant() const {
  auto attr = dyn_cast_if_present<IntegerAttr>(constant);
  return attr ? std::optional(attr.getValue()) : std::nullopt;
}

std::optional<APFloat> Expr::getFloatConstant() const {
  auto attr = dyn_cast_if_present<FloatAttr>(constant);
  return attr ? std::optional(attr.getValue()) : std::nullopt;
}

StringRef Expr::getOpName() const {
  if (Operation *definition = value ? value.getDefiningOp() : origin)
    return definition->getName().getStringRef();
  switch (op.opcode) {
  case Opcode::MulLegacy:
    return MulLegacyOp::getOperationName();
  case Opcode::FmaLegacy:
    return FmaLegacyOp::getOperationName();
  case Opcode::ClampedShift:
    if (op.shiftKind == ShiftKind::Left)
      return ShLIOp::getOperationName();
    return op.shiftKind == ShiftKind::LogicalRight
               ? ShRUIOp::getOperationName()
               : ShRSIOp::getOperationName();
  case Opcode::Freeze:
    return LLVM::FreezeOp::getOperationName();
  case Opcode::FNeg:
    return "negation";
  default:
    return "block argument";
  }
}

void Expr::print(llvm::raw_ostream &os) const {
  if (value) {
    value.printAsOperand(os, OpPrintingFlags().assumeVerified());
    return;
  }
  os << getOpName();
  if (is(Opcode::Select))
    return;
  os << "(";
  llvm::interleaveComma(operands, os, [&](Expr *operand) { os << *operand; });
  os << ")";
}

/// Returns the classes of the lanes of `expr` if it is a constant.
static llvm::FPClassTest getConstantFPClasses(const Expr &expr) {
  if (std::optional<APFloat> value = expr.getFloatConstant())
    return value->classify();
  DenseFPElementsAttr lanes;
  if (!expr.is(Opcode::Constant) ||
      !matchPattern(expr.value, m_Constant(&lanes)) || lanes.empty() ||
      lanes.getType() != expr.type)
    return llvm::fcAllFlags;
  llvm::FPClassTest classes = llvm::fcNone;
  for (const APFloat &lane : lanes)
    classes |= lane.classify();
  return classes;
}

static bool isConditionalBranch(Operation *op) {
  return isa<cf::CondBranchOp, LLVM::CondBrOp>(op);
}

/// Appends the blocks between `block` and the join to `diamond.arms`. `path` is
/// the DFS stack. Fails on a cycle, and on a path that misses the join.
static LogicalResult collectArms(Diamond &diamond, Block *block,
                                 SmallVectorImpl<Block *> &path) {
  if (path.size() > maxDiamondArms || llvm::is_contained(path, block) ||
      block->empty())
    return failure();
  Operation *branch = &block->back();
  if (!isConditionalBranch(branch) && !isa<cf::BranchOp, LLVM::BrOp>(branch))
    return failure();
  path.push_back(block);
  for (Block *next : branch->getSuccessors()) {
    if (next == diamond.join || llvm::is_contained(diamond.arms, next))
      continue;
    if (failed(collectArms(diamond, next, path)))
      return failure();
    diamond.arms.push_back(next);
  }
  path.pop_back();
  return success(diamond.arms.size() <= maxDiamondArms);
}

std::optional<Diamond> Diamond::findByJoin(Block *join,
                                           DominanceInfo &dominance) {
  if (join->hasNoPredecessors() || !dominance.isReachableFromEntry(join))
    return std::nullopt;
  Diamond diamond{dominance.getNode(join)->getIDom()->getBlock(), join, {}};
  SmallVector<Block *> path;
  if (failed(collectArms(diamond, diamond.head, path)))
    return std::nullopt;
  // Any other edge into the diamond closes a loop.
  auto isInside = [&](Block *block) {
    return block == diamond.head || llvm::is_contained(diamond.arms, block);
  };
  auto hasOnlyInnerPredecessors = [&](Block *block) {
    return llvm::all_of(block->getPredecessors(), isInside);
  };
  if (!hasOnlyInnerPredecessors(join) ||
      !llvm::all_of(diamond.arms, hasOnlyInnerPredecessors))
    return std::nullopt;
  return diamond;
}

/// Returns a placeholder for `value`, which `createSelect` turns into an
/// operand that is built on demand. A long chain of diamonds then needs no
/// recursion.
static Expr createLazyExpr(Value value) {
  Expr expr(value.getType());
  expr.op.operands = {value};
  return expr;
}

Expr *ExprGraph::createSelect(Value condition, Expr *ifTrue, Expr *ifFalse) {
  if (ifTrue == ifFalse)
    return ifTrue;
  Expr &select = nodes.emplace_back(ifTrue->type);
  select.op.opcode = Opcode::Select;
  select.op.operands = {condition, {}, {}};
  select.operands = {nullptr, ifTrue, ifFalse};
  for (unsigned arm : {1, 2}) {
    if (select.operands[arm]->is(Opcode::Unknown)) {
      select.op.operands[arm] = select.operands[arm]->op.operands[0];
      select.operands[arm] = nullptr;
    }
  }
  return &select;
}

/// Returns the value that `argument` receives on the paths from `block`.
Expr *ExprGraph::buildIncomingExpr(Block *block, BlockArgument argument,
                                   DenseMap<Block *, Expr *> &cache) {
  if (Expr *expr = cache.lookup(block))
    return expr;
  auto branch = cast<BranchOpInterface>(block->getTerminator());
  auto followEdge = [&](unsigned edge) {
    Block *next = branch->getSuccessor(edge);
    if (next != argument.getOwner())
      return buildIncomingExpr(next, argument, cache);
    Value incoming = branch.getSuccessorOperands(edge)[argument.getArgNumber()];
    return &nodes.emplace_back(createLazyExpr(incoming));
  };
  Expr *expr = followEdge(0);
  if (isConditionalBranch(branch))
    expr = createSelect(branch->getOperand(0), expr, followEdge(1));
  cache[block] = expr;
  return expr;
}

void ExprGraph::clear() {
  nodes.clear();
  exprByValue.clear();
}

Expr *ExprGraph::get(Value value) {
  if (Expr *cached = exprByValue.lookup(value))
    return cached;

  Expr *expr = nullptr;
  auto argument = dyn_cast<BlockArgument>(value);
  if (auto ifOp = value.getDefiningOp<scf::IfOp>()) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    Expr ifTrue = createLazyExpr(ifOp.thenYield().getOperand(index));
    Expr ifFalse = createLazyExpr(ifOp.elseYield().getOperand(index));
    expr = createSelect(ifOp.getCondition(), &ifTrue, &ifFalse);
  } else if (argument) {
    DenseMap<Block *, Expr *> cache;
    if (auto diamond = Diamond::findByJoin(argument.getOwner(), dominance))
      expr = buildIncomingExpr(diamond->head, argument, cache);
  }
  if (!expr || !expr->is(Opcode::Select)) {
    expr = &nodes.emplace_back(value.getType());
    expr->op = ScalarOp::match(value);
    expr->operands.resize(expr->op.operands.size());
    expr->constant = expr->op.getLaneConstant();
  }
  expr->value = value;
  if (expr->isFloat)
    expr->classes = getConstantFPClasses(*expr);
  exprByValue[value] = expr;
  return expr;
}

Expr *ExprGraph::getOperand(Expr *expr, unsigned index) {
  Expr *&getOperand = expr->operands[index];
  if (!getOperand)
    getOperand = get(expr->op.operands[index]);
  return getOperand;
}

Expr *ExprGraph::create(Opcode opcode, ArrayRef<Expr *> operands) {
  Expr &expr = nodes.emplace_back(operands.front()->type);
  expr.op.opcode = opcode;
  expr.operands.assign(operands);
  return &expr;
}

Expr *ExprGraph::cloneWithOperand(Expr *expr, unsigned index,
                                  Expr *replacement) {
  // A new expression cannot build its operands on demand.
  for (unsigned i = 0; i < expr->operands.size(); ++i)
    getOperand(expr, i);
  Expr &copy = nodes.emplace_back(*expr);
  copy.origin = expr->value.getDefiningOp();
  copy.value = {};
  copy.constant = {};
  copy.classes = llvm::fcAllFlags;
  copy.op.fastMath.clear();
  copy.op.noUnsignedWrap = false;
  copy.operands[index] = replacement;
  return &copy;
}
