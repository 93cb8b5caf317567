//===- StrideAnalysis.cpp - How values change between threads -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StrideAnalysis.h"
#include "CoarseningLegality.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::coarsening {

/// Leaves room for the lanes beyond the grid, and for small offsets.
static constexpr uint64_t maxNarrowGlobalId = (1U << 31) - (1U << 24);
static constexpr uint64_t maxRetiledExcess = 1024;

static bool isIntegerCast(const ScalarOp &op) {
  return op.opcode == Opcode::CastSigned || op.opcode == Opcode::CastUnsigned;
}

/// Returns the operand of `op` that it multiplies by a constant, and that
/// constant.
static std::optional<std::pair<Value, uint64_t>>
matchConstantMultiple(const ScalarOp &op, unsigned width) {
  if (op.opcode == Opcode::Mul)
    for (unsigned index : {0, 1})
      if (std::optional<APInt> factor = getIntConstant(op.operands[index]))
        return std::pair(op.operands[1 - index], factor->getZExtValue());
  if (op.opcode == Opcode::Shift && op.shiftKind == ShiftKind::Left)
    if (std::optional<APInt> amount = getIntConstant(op.operands[1]);
        amount && amount->ult(width))
      return std::pair(op.operands[0], uint64_t(1) << amount->getZExtValue());
  return std::nullopt;
}

/// Returns the width of `value`, or 0 unless it can have a nonzero stride.
static unsigned getLinearWidth(Value value, unsigned indexWidth) {
  if (!value.getType().isSignlessIntOrIndex())
    return 0;
  unsigned width = getIntWidth(value.getType(), indexWidth);
  return width >= 8 && width <= 64 ? width : 0;
}

Stride combineLinearStrides(Value value, unsigned indexWidth,
                            function_ref<Stride(Value)> getStride) {
  unsigned width = getLinearWidth(value, indexWidth);
  if (!width)
    return std::nullopt;
  ScalarOp op = ScalarOp::match(value);
  SmallVector<std::pair<Value, uint64_t>, 2> terms;
  if (op.opcode == Opcode::Add || op.opcode == Opcode::Sub)
    terms = {{op.operands[0], 1},
             {op.operands[1], op.opcode == Opcode::Add ? 1 : -1}};
  else if (auto multiple = matchConstantMultiple(op, width))
    terms = {*multiple};
  else if (isIntegerCast(op) &&
           getLinearWidth(op.operands[0], indexWidth) >= width)
    terms = {{op.operands[0], 1}};
  else
    return std::nullopt;

  uint64_t sum = 0;
  for (auto [operand, factor] : terms) {
    Stride stride = getStride(operand);
    if (!stride)
      return std::nullopt;
    sum += uint64_t(*stride) * factor;
  }
  int64_t stride = llvm::SignExtend64(sum, width);
  return llvm::isIntN(std::min(width - 1, 32U), stride) ? Stride(stride)
                                                        : std::nullopt;
}

StrideAnalysis::StrideAnalysis(const KernelContext &context)
    : indexWidth(context.getIndexWidth()), blockSize(*context.getBlockSize()) {
  // Only narrow arithmetic needs a limit on the grid.
  bool hasNarrowIndices = indexWidth < 64;
  context.getKernel().walk([&](Operation *op) {
    if (op->getNumOperands() == 1 && op->getOperand(0).getType().isIndex() &&
        op->getNumResults() == 1 && op->getResult(0).getType().isInteger(32))
      hasNarrowIndices |= !context.matchLaunchExpr(op->getOperand(0));
  });
  for (unsigned axis : llvm::seq(3U)) {
    idBounds.maxThreadId[axis] = blockSize[axis] - 1;
    if (hasNarrowIndices && axis <= AxisY)
      idBounds.maxBlockId[axis] = maxNarrowGlobalId / blockSize[axis];
  }
  do {
    hasChanged = false;
    context.getKernel().walk<WalkOrder::PreOrder>(
        [&](Operation *op) { visitOp(op); });
  } while (hasChanged);
}

std::optional<uint64_t> StrideAnalysis::getMaxGridSize(Axis axis) const {
  if (idBounds.maxBlockId[axis] == UINT32_MAX)
    return std::nullopt;
  return idBounds.maxBlockId[axis] - maxRetiledExcess;
}

static void mergeDependences(ValueStrides &result, const ValueStrides &source) {
  for (Axis axis : coarsenedAxes) {
    if (source[axis].thread != 0)
      result[axis].thread.reset();
    if (source[axis].block != 0)
      result[axis].block.reset();
  }
}

void StrideAnalysis::addDependences(Value value, ValueRange sources) {
  ValueStrides result = strides.lookup(value);
  for (Value source : sources)
    mergeDependences(result, strides.lookup(source));
  hasChanged |= std::exchange(strides[value], result) != result;
}

void StrideAnalysis::visitOp(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (auto [index, result] : llvm::enumerate(op->getResults()))
      addDependences(result, {branch.getCondition(),
                              branch.thenYield().getOperand(index),
                              branch.elseYield().getOperand(index)});
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    ValueStrides induction = strides.lookup(loop.getLowerBound());
    mergeDependences(induction, strides.lookup(loop.getStep()));
    strides[loop.getInductionVar()] = induction;
    for (auto [argument, initial, next, result] :
         llvm::zip_equal(loop.getRegionIterArgs(), loop.getInitArgs(),
                         loop.getYieldedValues(), loop.getResults())) {
      addDependences(argument, {initial, next, loop.getLowerBound(),
                                loop.getUpperBound(), loop.getStep()});
      addDependences(result, argument);
    }
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    scf::ConditionOp exit = loop.getConditionOp();
    for (auto [argument, initial, next] :
         llvm::zip_equal(loop.getBeforeArguments(), loop.getInits(),
                         loop.getYieldOp().getOperands()))
      addDependences(argument, {initial, next});
    for (auto [argument, forwarded, result] : llvm::zip_equal(
             loop.getAfterArguments(), exit.getArgs(), loop.getResults())) {
      addDependences(argument, {forwarded, exit.getCondition()});
      addDependences(result, argument);
    }
  } else {
    for (OpResult result : op->getResults()) {
      ValueStrides resultStrides = computeStrides(result);
      hasChanged |=
          std::exchange(strides[result], resultStrides) != resultStrides;
    }
  }
}

ValueStrides StrideAnalysis::computeStrides(OpResult result) const {
  Operation *op = result.getOwner();
  ValueStrides resultStrides;
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
    if (auto axis = unsigned(id.getDimension()); axis <= AxisY)
      resultStrides[axis].thread = 1;
    return resultStrides;
  }
  if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
    if (auto axis = unsigned(id.getDimension()); axis <= AxisY)
      resultStrides[axis].block = 1;
    return resultStrides;
  }
  if (isa<gpu::AllReduceOp, memref::AtomicRMWOp>(op) || isExchange(op) ||
      isSubgroupCollective(op)) {
    bool isBlockUniform = isa<gpu::AllReduceOp>(op) || isBroadcastExchange(op);
    resultStrides.fill(
        {isBlockUniform ? Stride(0) : std::nullopt, std::nullopt});
    return resultStrides;
  }

  for (Value operand : op->getOperands())
    mergeDependences(resultStrides, strides.lookup(operand));
  if (resultStrides == ValueStrides())
    return resultStrides;
  ScalarOp scalarOp = ScalarOp::match(result);
  if (isIntegerCast(scalarOp) && getLinearWidth(result, indexWidth)) {
    Value source = scalarOp.operands[0];
    if (getLinearWidth(source, indexWidth) <
        getLinearWidth(result, indexWidth)) {
      bool isExact = cannotWrap(source, scalarOp.opcode == Opcode::CastSigned);
      return isExact ? strides.lookup(source) : resultStrides;
    }
  }
  for (Axis axis : coarsenedAxes)
    for (auto member : {&AxisStrides::thread, &AxisStrides::block})
      if (!(resultStrides[axis].*member))
        resultStrides[axis].*member =
            combineLinearStrides(result, indexWidth, [&](Value operand) {
              return getStrides(operand, axis).*member;
            });
  return resultStrides;
}

Stride StrideAnalysis::getTileStride(Value value, Axis axis,
                                     bool isRetiled) const {
  auto [thread, block] = getStrides(value, axis);
  if (!isRetiled)
    return thread;
  // In a block of one thread, only the block ID changes.
  if (blockSize[axis] == 1)
    return block;
  return thread && block == *thread * blockSize[axis] ? thread : std::nullopt;
}

llvm::ConstantRange StrideAnalysis::getRange(Value value) const {
  return computeIntegerRange(value, indexWidth, idBounds, /*depth=*/8);
}

bool StrideAnalysis::cannotWrap(Value value, bool isSigned) const {
  if (!getLinearWidth(value, indexWidth))
    return false;
  // A stride and its wrapped counterpart cannot both fit in half of the type.
  llvm::ConstantRange range = getRange(value);
  APInt extent = isSigned ? range.getSignedMax() - range.getSignedMin()
                          : range.getUnsignedMax() - range.getUnsignedMin();
  return extent.isNonNegative();
}

uint64_t StrideAnalysis::estimateStride(Value value, Axis axis,
                                        unsigned depth) const {
  if (Stride stride = getTileStride(value, axis, blockSize[axis] == 1))
    return std::min<uint64_t>(std::abs(*stride), largeStride);
  Operation *op = value.getDefiningOp();
  if (!op || !depth || !getLinearWidth(value, indexWidth))
    return largeStride;
  auto estimateOperandStride = [&](Value operand) {
    return estimateStride(operand, axis, depth - 1);
  };
  ScalarOp scalarOp = ScalarOp::match(value);
  if (auto multiple = matchConstantMultiple(scalarOp, /*width=*/32))
    return std::min(estimateOperandStride(multiple->first) *
                        std::min(multiple->second, largeStride),
                    largeStride);
  uint64_t sum = 0;
  for (Value operand : op->getOperands())
    sum = std::min(sum + estimateOperandStride(operand), largeStride);
  if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp, arith::ShRUIOp,
          arith::ShRSIOp>(op))
    return sum == largeStride ? sum : 0;
  if (isa<arith::RemUIOp, arith::RemSIOp, arith::AndIOp, arith::AddIOp,
          arith::SubIOp, arith::MinSIOp, arith::MinUIOp, arith::MaxSIOp,
          arith::MaxUIOp>(op) ||
      isIntegerCast(scalarOp))
    return sum;
  return sum ? largeStride : 0;
}

} // namespace mlir::gpusafe::coarsening
