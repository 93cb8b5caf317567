//===- BuildArithmeticNodes.cpp - Nodes for integer and affine ops --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expresses the integer ops of arith, index, affine and LLVM with the
// operations of `IntOp`. For example, `arith.cmpi sge, %a, %b` becomes
// `xor(slt(%a, %b), 1)`, and `arith.ceildivui %a, %b` becomes `udiv(add(%a,
// sub(%b, 1)), %b)`.

#include "DependenceGraph.h"
#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;
using enum IntOp;

constexpr unsigned indexWidth = 64;

unsigned gpusafe::getTrackedBitWidth(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() <= 64 ? integer.getWidth() : 0;
  return isa<IndexType, LLVM::LLVMPointerType>(type) ? indexWidth : 0;
}

Node *DependenceGraph::createCompare(llvm::CmpInst::Predicate predicate,
                                     Node *lhs, Node *rhs, unsigned width) {
  using llvm::ICmpInst;
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate))
    std::swap(lhs, rhs);
  Node *condition = createNode(ICmpInst::isEquality(predicate) ? Eq
                               : ICmpInst::isSigned(predicate) ? SLess
                                                               : ULess,
                               lhs, rhs, width);
  bool isNegated = predicate == ICmpInst::ICMP_NE ||
                   ICmpInst::isNonStrictPredicate(predicate);
  return isNegated ? createNode(Xor, condition, createConstant(1, 1), 1)
                   : condition;
}

Node *DependenceGraph::createCast(Node *value, unsigned fromWidth,
                                  unsigned toWidth, bool isSigned) {
  return fromWidth == toWidth ? value
                              : createNode(isSigned ? Transfer::SignExtend
                                                    : Transfer::ZeroExtend,
                                           value, toWidth, fromWidth);
}

/// Returns whether `address` may reach a comparison or a branch. Most addresses
/// are only dereferenced, and computing their tables would gain nothing.
static bool mayBeCompared(Value address) {
  constexpr unsigned maxUsers = 8;
  SmallVector<Operation *, maxUsers> users;
  auto addUsers = [&](Value value) {
    for (auto user = value.user_begin();
         user != value.user_end() && users.size() < maxUsers; ++user)
      users.push_back(*user);
  };
  addUsers(address);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds users.
  for (size_t i = 0; i < users.size(); ++i) {
    if (isa<LLVM::ICmpOp>(users[i]) || users[i]->getNumSuccessors())
      return true;
    if (isa<LLVM::GEPOp>(users[i]))
      addUsers(users[i]->getResult(0));
  }
  return false;
}

Node *DependenceGraph::buildArithmetic(OpResult result) {
  Operation *op = result.getOwner();
  unsigned width = getTrackedBitWidth(result.getType());
  auto getOperandNode = [&](unsigned index) {
    return getUseNode(op->getOperand(index), op->getBlock());
  };
  if (Node *element = buildExtraction(result))
    return element;
  if (isa<LLVM::FreezeOp, LLVM::ExpectOp, LLVM::Annotation>(op))
    return getOperandNode(0);
  if (!width)
    return buildButterflyStep(result, nullptr);

  if (auto gep = dyn_cast<LLVM::GEPOp>(op)) {
    if (!gep.getElemType().isIntOrFloat() || gep.getIndices().size() != 1 ||
        !mayBeCompared(result))
      return nullptr;
    uint64_t size = llvm::PowerOf2Ceil(
        llvm::divideCeil(gep.getElemType().getIntOrFloatBitWidth(), 8));
    unsigned fromWidth = op->getNumOperands() > 1
                             ? getTrackedBitWidth(op->getOperand(1).getType())
                             : 0;
    if (op->getNumOperands() > 1 && !fromWidth)
      return nullptr;
    Node *index =
        fromWidth
            ? createCast(getOperandNode(1), fromWidth, width, /*isSigned=*/true)
            : createConstant(gep.getRawConstantIndices()[0], width);
    return createNode(
        Add, getOperandNode(0),
        createNode(Mul, index, createConstant(size, width), width), width);
  }

  ScalarOp view = ScalarOp::match(result);
  unsigned fromWidth = op->getNumOperands()
                           ? getTrackedBitWidth(op->getOperand(0).getType())
                           : 0;
  if (auto constant = dyn_cast_if_present<IntegerAttr>(view.constant))
    return createConstant(constant.getValue().getLimitedValue(), width);
  if (isa_and_present<affine::AffineDialect>(op->getDialect()))
    return buildAffine(result);
  if (!fromWidth)
    return nullptr;
  // The source language leaves a division by zero undefined.
  if (std::optional<Division> division =
          view.opcode == Opcode::Select
              ? matchDivision(result, /*ignoresGuards=*/!assumptions->isStrict)
              : std::nullopt) {
    Node *dividend = getUseNode(division->dividend, op->getBlock());
    return createNode(division->op, dividend,
                      getUseNode(division->divisor, op->getBlock()), width);
  }
  if (view.opcode == Opcode::Select)
    return createNode(Transfer::Select,
                      {getOperandNode(0), getOperandNode(1), getOperandNode(2)},
                      width);
  if (view.opcode == Opcode::ICmp &&
      matchUnanimousVote(callGraph, result, subgroupSize))
    return createWithUniformity(Uniformity::Subgroup, result);
  if (view.opcode == Opcode::ICmp) {
    Node *condition = createCompare(view.predicate, getOperandNode(0),
                                    getOperandNode(1), fromWidth);
    return cancelCommonAddends(cancelLoopStart(condition, view, op->getBlock()),
                               op->getOperand(0), op->getOperand(1),
                               op->getBlock());
  }
  // Partial lowering leaves unrealized casts between `index` and integers.
  if (view.opcode == Opcode::CastSigned ||
      view.opcode == Opcode::CastUnsigned ||
      (isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
       op->getNumResults() == 1 && fromWidth == width))
    return createCast(getOperandNode(0), fromWidth, width,
                      view.opcode == Opcode::CastSigned);
  if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp, index::CeilDivSOp,
          index::CeilDivUOp>(op) &&
      fromWidth == width) {
    Node *bias =
        createNode(Sub, getOperandNode(1), createConstant(1, width), width);
    return createNode(isa<arith::CeilDivUIOp, index::CeilDivUOp>(op) ? UDiv
                                                                     : FloorDiv,
                      createNode(Add, getOperandNode(0), bias, width),
                      getOperandNode(1), width);
  }
  std::optional<IntOp> binary = getIntOp(view, op);
  if (!binary)
    return buildButterflyStep(result, nullptr);
  if (op->getOperand(1).getType() != result.getType())
    return nullptr;
  // LLVM turns `x / n * n` into `x - x % n`.
  if (std::optional<Division> remainder =
          binary == Sub
              ? matchDivision(op->getOperand(1), !assumptions->isStrict)
              : std::nullopt;
      remainder && llvm::is_contained({URem, SRem}, remainder->op) &&
      stripBitcasts(remainder->dividend) == stripBitcasts(op->getOperand(0))) {
    Node *divisor = getUseNode(remainder->divisor, op->getBlock());
    return createNode(Mul,
                      createNode(remainder->op == URem ? UDiv : SDiv,
                                 getOperandNode(0), divisor, width),
                      divisor, width);
  }
  unsigned shift = 0;
  if (Value dividend = llvm::is_contained({Sub, And, AShr}, *binary)
                           ? matchExpandedSignedDivision(result, shift)
                           : nullptr) {
    Node *divisor = createConstant(uint64_t(1) << shift, width);
    Node *node =
        createNode(binary == Sub ? SRem : SDiv,
                   getUseNode(dividend, op->getBlock()), divisor, width);
    return binary == And ? createNode(Mul, node, divisor, width) : node;
  }
  if (Node *node = buildClusterIndex(op, *binary))
    return node;
  Node *node = createNode(*binary, getOperandNode(0), getOperandNode(1), width);
  return buildButterflyStep(result,
                            cancelLoopStart(node, view, op->getBlock()));
}

Node *DependenceGraph::buildAffine(AffineExpr expression, ValueRange operands,
                                   unsigned dimensionCount, Operation *user) {
  // The walk is in postorder, so the operands of each subexpression are on top
  // of the stack.
  NodeList stack;
  expression.walk([&](AffineExpr subexpression) {
    if (auto constant = dyn_cast<AffineConstantExpr>(subexpression))
      return stack.push_back(createConstant(constant.getValue(), indexWidth));
    if (auto dimension = dyn_cast<AffineDimExpr>(subexpression))
      return stack.push_back(
          getUseNode(operands[dimension.getPosition()], user->getBlock()));
    if (auto symbol = dyn_cast<AffineSymbolExpr>(subexpression))
      return stack.push_back(getUseNode(
          operands[dimensionCount + symbol.getPosition()], user->getBlock()));
    Node *rhs = stack.pop_back_val(), *lhs = stack.pop_back_val();
    if (subexpression.getKind() == AffineExprKind::CeilDiv)
      lhs = createNode(
          Add, lhs,
          createNode(Sub, rhs, createConstant(1, indexWidth), indexWidth),
          indexWidth);
    if (subexpression.getKind() == AffineExprKind::Mod)
      return stack.push_back(createFloorModulo(lhs, rhs));
    stack.push_back(
        createNode(subexpression.getKind() == AffineExprKind::Add   ? Add
                   : subexpression.getKind() == AffineExprKind::Mul ? Mul
                                                                    : FloorDiv,
                   lhs, rhs, indexWidth));
  });
  return stack.back();
}

/// Creates the remainder of the floor division of `lhs` by `rhs`.
Node *DependenceGraph::createFloorModulo(Node *lhs, Node *rhs) {
  if (rhs->hasState &&
      llvm::isPowerOf2_64(rhs->state.getConstant().value_or(0)))
    return createNode(URem, lhs, rhs, indexWidth);
  return createNode(Sub, lhs,
                    createNode(Mul, createNode(FloorDiv, lhs, rhs, indexWidth),
                               rhs, indexWidth),
                    indexWidth);
}

/// Returns the node of the results of `map`, reduced with `combine`.
Node *DependenceGraph::buildAffine(AffineMap map, ValueRange operands,
                                   IntOp combine, Operation *user) {
  Node *result = nullptr;
  for (AffineExpr expression : map.getResults()) {
    Node *node = buildAffine(expression, operands, map.getNumDims(), user);
    result = result ? createNode(combine, result, node, indexWidth) : node;
  }
  return result ? result : createNode(UniformityLatticeValue());
}

Node *DependenceGraph::buildAffine(OpResult result) {
  Operation *op = result.getOwner();
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return buildAffine(op->getAttrOfType<AffineMapAttr>("map").getValue(),
                       op->getOperands(),
                       isa<affine::AffineMinOp>(op) ? SMin : SMax, op);
  auto getIndexNode = [&](OpFoldResult size) {
    if (auto value = dyn_cast<Value>(size))
      return getUseNode(value, op->getBlock());
    return createConstant(cast<IntegerAttr>(cast<Attribute>(size)).getInt(),
                          indexWidth);
  };
  if (auto delinearize = dyn_cast<affine::AffineDelinearizeIndexOp>(op)) {
    SmallVector<OpFoldResult> basis = delinearize.getPaddedBasis();
    unsigned index = result.getResultNumber();
    Node *node = getIndexNode(delinearize.getLinearIndex());
    for (OpFoldResult size : llvm::drop_begin(basis, index + 1))
      node = createNode(FloorDiv, node, getIndexNode(size), indexWidth);
    return index ? createFloorModulo(node, getIndexNode(basis[index])) : node;
  }
  auto linearize = dyn_cast<affine::AffineLinearizeIndexOp>(op);
  if (!linearize)
    return nullptr;
  Node *node = nullptr;
  SmallVector<OpFoldResult> basis = linearize.getPaddedBasis();
  for (auto [index, size] : llvm::zip(linearize.getMultiIndex(), basis))
    node =
        node ? createNode(Add,
                          createNode(Mul, node, getIndexNode(size), indexWidth),
                          getIndexNode(index), indexWidth)
             : getIndexNode(index);
  return node;
}

/// Returns the node of the condition under which the loop `op` continues, or
/// the `affine.if` takes its first region.
Node *DependenceGraph::buildRegionCondition(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    unsigned width = getTrackedBitWidth(loop.getUpperBound().getType());
    if (!width)
      return nullptr;
    Value inductionVariable = loop.getInductionVar(),
          bound = loop.getUpperBound();
    Node *condition = createNode(loop.getUnsignedCmp() ? ULess : SLess,
                                 getValueNode(inductionVariable),
                                 getUseNode(bound, op->getBlock()), width);
    return cancelCommonAddends(condition, inductionVariable, bound,
                               loop.getBody());
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return getUseNode(loop.getConditionOp().getCondition(),
                      loop.getBeforeBody());
  if (auto loop = dyn_cast<affine::AffineForOp>(op))
    return createNode(SLess, getValueNode(loop.getInductionVar()),
                      buildAffine(loop.getUpperBoundMap(),
                                  loop.getUpperBoundOperands(), SMin, op),
                      indexWidth);
  auto branch = dyn_cast<affine::AffineIfOp>(op);
  if (!branch)
    return nullptr;
  IntegerSet set = branch.getIntegerSet();
  Node *condition = createConstant(1, 1);
  for (auto [expression, isEquality] :
       llvm::zip(set.getConstraints(), set.getEqFlags())) {
    Node *value =
        buildAffine(expression, op->getOperands(), set.getNumDims(), op);
    condition = createNode(And, condition,
                           createCompare(isEquality ? llvm::CmpInst::ICMP_EQ
                                                    : llvm::CmpInst::ICMP_SGE,
                                         value, createConstant(0, indexWidth),
                                         indexWidth),
                           1);
  }
  return condition;
}
