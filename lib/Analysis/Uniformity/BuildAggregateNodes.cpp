//===- BuildAggregateNodes.cpp - Nodes for fields and vector elements -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An extraction at a constant position depends only on the value that was
// inserted there, even if the other elements are divergent:
//
//   %0 = vector.insert %tid, %poison[0] : i32 into vector<2xi32>
//   %1 = vector.insert %n, %0[1] : i32 into vector<2xi32>
//   %2 = vector.extract %1[1] : i32 from vector<2xi32>    // as uniform as %n

#include "DependenceGraph.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

constexpr unsigned maxAggregateSteps = 32;
/// A vector and an index into it, or a value and `wholeValue`.
using VectorElement = std::pair<Value, int64_t>;
constexpr int64_t wholeValue = -1;

static int64_t getConstantElementIndex(Value index) {
  std::optional<APInt> constant = getIntConstant(index);
  return constant && constant->ult(INT32_MAX)
             ? int64_t(constant->getZExtValue())
             : wholeValue;
}

template <typename OpT>
static int64_t getConstantElementIndex(OpT op, VectorType type) {
  return type.getRank() == 1 && op.getStaticPosition().size() == 1 &&
                 !op.hasDynamicPosition()
             ? op.getStaticPosition()[0]
             : wholeValue;
}

/// Returns the element that `op` copies to `position` of its result, if any.
static std::optional<VectorElement> findElementSource(Operation *op,
                                                      int64_t position) {
  auto lookThroughInsert =
      [&](int64_t insertedPosition, Value scalar,
          Value destination) -> std::optional<VectorElement> {
    if (insertedPosition == wholeValue)
      return std::nullopt;
    return insertedPosition == position ? VectorElement(scalar, wholeValue)
                                        : VectorElement(destination, position);
  };
  if (auto insert = dyn_cast<LLVM::InsertElementOp>(op))
    return lookThroughInsert(getConstantElementIndex(insert.getPosition()),
                             insert.getValue(), insert.getVector());
  if (auto insert = dyn_cast<vector::InsertOp>(op))
    return lookThroughInsert(getConstantElementIndex(insert, insert.getType()),
                             insert.getValueToStore(), insert.getDest());
  if (isa<vector::FromElementsOp>(op) && position < op->getNumOperands())
    return VectorElement(op->getOperand(position), wholeValue);
  auto shuffle = dyn_cast<LLVM::ShuffleVectorOp>(op);
  if (!shuffle || size_t(position) >= shuffle.getMask().size() ||
      shuffle.getMask()[position] < 0)
    return std::nullopt;
  int64_t sourceIndex = shuffle.getMask()[position],
          size = cast<VectorType>(shuffle.getV1().getType()).getNumElements();
  return VectorElement(op->getOperand(sourceIndex >= size), sourceIndex % size);
}

static bool isElementwise(Value value) {
  Operation *op = value.getDefiningOp();
  Opcode opcode = ScalarOp::match(value).opcode;
  return opcode > Opcode::Splat ||
         (op->hasTrait<OpTrait::Elementwise>() &&
          isa<arith::ArithDialect>(op->getDialect())) ||
         isa<LLVM::SDivOp, LLVM::SRemOp, LLVM::UDivOp, LLVM::URemOp>(op);
}

/// Returns the node of `result`, which extracts the element at `position`. It
/// looks through insertions, shuffles and elementwise ops.
Node *DependenceGraph::buildVectorElement(OpResult result, int64_t position) {
  Block *useBlock = result.getOwner()->getBlock();
  SmallVector<VectorElement> worklist = {
      {result.getOwner()->getOperand(0), position}};
  NodeList inputs;
  bool isCopy = true;
  for (unsigned step = 0; !worklist.empty(); ++step) {
    auto [value, index] = worklist.pop_back_val();
    Operation *op = index != wholeValue && step < maxAggregateSteps
                        ? value.getDefiningOp()
                        : nullptr;
    if (std::optional<VectorElement> origin =
            op ? findElementSource(op, index) : std::nullopt) {
      worklist.push_back(*origin);
    } else if (op && isElementwise(value)) {
      isCopy = false;
      for (Value operand : op->getOperands())
        worklist.emplace_back(
            operand, isa<VectorType>(operand.getType()) ? index : wholeValue);
    } else {
      isCopy &= index == wholeValue;
      // A vector that is a block argument may be divergent only in other
      // elements.
      bool isMergedVector = index != wholeValue && isa<BlockArgument>(value) &&
                            !value.getParentBlock()->isEntryBlock();
      inputs.push_back(isMergedVector && assumptions->isOptimistic
                           ? createOpaque(result)
                           : getUseNode(value, useBlock));
    }
  }
  return isCopy ? inputs.front() : createNode(UniformityLatticeValue(), inputs);
}

/// Returns null unless `result` is an element or a field at a known position.
Node *DependenceGraph::buildExtraction(OpResult result) {
  Operation *op = result.getOwner();
  int64_t position = wholeValue;
  if (auto element = dyn_cast<LLVM::ExtractElementOp>(op))
    position = getConstantElementIndex(element.getPosition());
  else if (auto element = dyn_cast<vector::ExtractOp>(op))
    position = getConstantElementIndex(element, element.getSourceVectorType());
  if (position != wholeValue)
    return buildVectorElement(result, position);

  auto field = dyn_cast<LLVM::ExtractValueOp>(op);
  if (Node *shuffled = field ? buildShuffledField(field) : nullptr)
    return shuffled;
  auto insert = field
                    ? field.getContainer().getDefiningOp<LLVM::InsertValueOp>()
                    : nullptr;
  for (unsigned step = 0;
       step < maxAggregateSteps && insert &&
       insert.getPosition().size() == field.getPosition().size();
       ++step) {
    if (insert.getPosition() == field.getPosition())
      return getUseNode(insert.getValue(), op->getBlock());
    insert = insert.getContainer().getDefiningOp<LLVM::InsertValueOp>();
  }
  return nullptr;
}
