//===- RunAnalysis.cpp - Which accesses of a run form a vector ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "RunAnalysis.h"
#include "../Utils/InductionVariable.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/IR/Instructions.h"

namespace mlir::gpusafe::coarsening {

bool isAvailableAtEntry(Value value) {
  constexpr size_t maxSliceSize = 100;
  SetVector<Value> slice;
  slice.insert(value);
  for (size_t index = 0; index < slice.size(); ++index) {
    Value current = slice[index];
    Operation *op = current.getDefiningOp();
    if (!op) {
      if (!isa<gpu::GPUFuncOp>(current.getParentBlock()->getParentOp()))
        return false;
      continue;
    }
    if (index > maxSliceSize ||
        !isa<IntegerType, IndexType, MemRefType>(current.getType()) ||
        !isSpeculatableComputation(op))
      return false;
    // Outside its condition, a shift by a variable amount may be poison.
    if (ScalarOp::match(current).opcode == Opcode::Shift &&
        !getIntConstant(op->getOperand(1)))
      return false;
    slice.insert_range(op->getOperands());
  }
  return true;
}

namespace {
/// The remainder of a value in the first lane of a run, by the run length.
using Residue = std::optional<uint64_t>;

/// Each query adds the host conditions that its result needs to `info`.
class RunAnalyzer {
public:
  RunAnalyzer(const KernelContext &context, const KernelSummary &summary,
              Axis axis, unsigned runLength, bool allowsTailGuards)
      : context(context), summary(summary), axis(axis), runLength(runLength),
        allowsTailGuards(allowsTailGuards) {}

  bool proveAddress(const ElementAccess &access);
  /// Proves that all or none of the lanes of a run execute `op`.
  bool proveUniformExecution(Operation *op);

  RunInfo info;

private:
  bool requireSizeCondition(const LaunchExpr &condition);
  bool proveAlignedRows(Value memref);
  Residue getResidue(Value value, unsigned depth = 10);
  Residue deriveResidue(Value value, unsigned depth);
  Stride getRunStride(Value value);
  Stride deriveRunStride(Value value);
  Stride deriveQuotientStride(Operation *op);
  Stride deriveComparisonStride(Value value, const ScalarOp &comparison);
  /// Returns whether `value` counts up from a multiple of the run length.
  bool isAlignedSequence(Value value) {
    return getRunStride(value) == 1 && getResidue(value) == 0;
  }

  const KernelContext &context;
  const KernelSummary &summary;
  Axis axis;
  unsigned runLength;
  bool allowsTailGuards;
  /// Bounds the time of the queries, since residues are not cached.
  unsigned remainingVisits = 20000;
};
} // namespace

bool RunAnalyzer::requireSizeCondition(const LaunchExpr &condition) {
  if (std::optional<uint64_t> constant = condition.getConstant())
    return *constant;
  if (!llvm::is_contained(info.sizeConditions, condition))
    info.sizeConditions.push_back(condition);
  return true;
}

Residue RunAnalyzer::getResidue(Value value, unsigned depth) {
  if (!depth || !remainingVisits || !value.getType().isSignlessIntOrIndex() ||
      getIntWidth(value.getType(), context.getIndexWidth()) < 8)
    return std::nullopt;
  --remainingVisits;
  size_t conditionCount = info.sizeConditions.size();
  if (Residue residue = deriveResidue(value, depth - 1))
    return *residue % runLength;
  info.sizeConditions.truncate(conditionCount);
  std::optional<LaunchExpr> expr = context.matchLaunchExpr(value);
  if (expr && expr->getConstant())
    return *expr->getConstant() % runLength;
  if (expr && requireSizeCondition(expr->isMultipleOf(runLength)))
    return 0;
  return std::nullopt;
}

Residue RunAnalyzer::deriveResidue(Value value, unsigned depth) {
  if (std::optional<APInt> constant = getIntConstant(value))
    return constant->urem(runLength);
  if (auto id = value.getDefiningOp<gpu::ThreadIdOp>())
    return unsigned(id.getDimension()) == axis ? Residue(0) : std::nullopt;
  // Upstream's query also returns the loop of an iter_arg.
  if (scf::ForOp loop = getLoopOfInductionVar(value))
    return getResidue(loop.getStep(), depth) == 0
               ? getResidue(loop.getLowerBound(), depth)
               : std::nullopt;
  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;
  auto getOperandResidue = [&](unsigned index) {
    return getResidue(op->getOperand(index), depth);
  };
  if (isa<arith::RemUIOp, arith::RemSIOp, index::RemUOp, index::RemSOp>(op))
    return getOperandResidue(1) == 0 ? getOperandResidue(0) : std::nullopt;

  ScalarOp scalarOp = ScalarOp::match(value);
  switch (scalarOp.opcode) {
  case Opcode::CastSigned:
  case Opcode::CastUnsigned:
    return getOperandResidue(0);
  case Opcode::Shift: {
    std::optional<APInt> amount = getIntConstant(op->getOperand(1));
    if (scalarOp.shiftKind != ShiftKind::Left || !amount)
      return std::nullopt;
    if (amount->uge(llvm::Log2_32(runLength)))
      return 0;
    Residue shifted = getOperandResidue(0);
    return shifted ? Residue(*shifted << amount->getZExtValue()) : shifted;
  }
  case Opcode::Mul:
  case Opcode::And: {
    // One operand may decide the result. A constant one needs no condition.
    unsigned first = getIntConstant(op->getOperand(0)) ? 0 : 1;
    Residue lhs = getOperandResidue(first);
    Residue rhs = lhs == 0 ? lhs : getOperandResidue(1 - first);
    if (rhs == 0 || !lhs || !rhs)
      return rhs == 0 ? rhs : std::nullopt;
    return scalarOp.opcode == Opcode::Mul ? *lhs * *rhs : *lhs & *rhs;
  }
  case Opcode::Add:
  case Opcode::Sub: {
    Residue lhs = getOperandResidue(0);
    Residue rhs = lhs ? getOperandResidue(1) : std::nullopt;
    if (!rhs)
      return std::nullopt;
    return scalarOp.opcode == Opcode::Add ? *lhs + *rhs : *lhs - *rhs;
  }
  case Opcode::UMin:
  case Opcode::UMax:
  case Opcode::SMin:
  case Opcode::SMax:
  case Opcode::Select: {
    Residue last = getOperandResidue(op->getNumOperands() - 1);
    return last && getOperandResidue(op->getNumOperands() - 2) == last
               ? last
               : std::nullopt;
  }
  default:
    return std::nullopt;
  }
}

Stride RunAnalyzer::getRunStride(Value value) {
  if (Stride stride = summary.strides.getStrides(value, axis).thread)
    return stride;
  if (auto entry = info.strides.find(value); entry != info.strides.end())
    return entry->second;
  if (!remainingVisits)
    return std::nullopt;
  --remainingVisits;
  Stride stride = deriveRunStride(value);
  if (stride)
    info.strides[value] = *stride;
  return stride;
}

/// Handles a division, a remainder, and their forms for a power of two.
Stride RunAnalyzer::deriveQuotientStride(Operation *op) {
  Value dividend = op->getOperand(0);
  Value divisor = op->getOperand(1);
  if (!isAlignedSequence(dividend) || getRunStride(divisor) != 0)
    return std::nullopt;
  if (isa<arith::AndIOp, index::AndOp>(op)) {
    std::optional<APInt> mask = getIntConstant(divisor);
    if (mask && mask->urem(runLength) == 0)
      return 0;
    return mask && mask->urem(runLength) == runLength - 1 ? Stride(1)
                                                          : std::nullopt;
  }
  if (isa<arith::ShRUIOp, arith::ShRSIOp, index::ShrUOp, index::ShrSOp>(op)) {
    std::optional<APInt> amount = getIntConstant(divisor);
    return amount && amount->uge(llvm::Log2_32(runLength)) ? Stride(0)
                                                           : std::nullopt;
  }
  // A signed quotient rounds toward zero, so it changes within a negative run.
  if (isa<arith::DivSIOp, arith::RemSIOp, index::DivSOp, index::RemSOp>(op) &&
      !summary.strides.getRange(dividend).isAllNonNegative())
    return std::nullopt;
  if (getResidue(divisor) != 0)
    return std::nullopt;
  return isa<arith::RemUIOp, arith::RemSIOp, index::RemUOp, index::RemSOp>(op);
}

Stride RunAnalyzer::deriveComparisonStride(Value value,
                                           const ScalarOp &comparison) {
  using llvm::ICmpInst;
  Value sequence = comparison.operands[0];
  Value bound = comparison.operands[1];
  ICmpInst::Predicate predicate = comparison.predicate;
  if (getRunStride(sequence) == 0) {
    std::swap(sequence, bound);
    predicate = ICmpInst::getSwappedPredicate(predicate);
  }
  if (getRunStride(sequence) == 0)
    return 0;
  if (ICmpInst::isEquality(predicate) || getRunStride(bound) != 0 ||
      !isAlignedSequence(sequence))
    return std::nullopt;

  // `i < n` changes at `n`, and `i <= n` at `n + 1`.
  bool changesAtBound = ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate);
  size_t conditionCount = info.sizeConditions.size();
  bool isUniform = getResidue(bound) == (changesAtBound ? 0 : runLength - 1);
  if (isUniform && info.sizeConditions.size() == conditionCount)
    return 0;
  // A bound on the whole grid affects one tile, which can have its own code.
  AxisStrides strides = summary.strides.getStrides(sequence, axis);
  if (allowsTailGuards &&
      getIntWidth(sequence.getType(), context.getIndexWidth()) >= 32 &&
      strides.thread == 1 && strides.block == (*context.getBlockSize())[axis] &&
      summary.strides.getStrides(bound, axis).isInvariant() &&
      isAvailableAtEntry(value)) {
    info.sizeConditions.truncate(conditionCount);
    info.tailGuards.push_back(
        {value, ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate)});
    return 0;
  }
  return isUniform ? Stride(0) : std::nullopt;
}

Stride RunAnalyzer::deriveRunStride(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || (!isLaneComputation(op) && !isa<memref::LoadOp>(op)))
    return std::nullopt;
  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode == Opcode::ICmp)
    return deriveComparisonStride(value, scalarOp);
  auto getStride = [&](Value operand) { return getRunStride(operand); };
  if (Stride stride =
          combineLinearStrides(value, context.getIndexWidth(), getStride))
    return stride;
  if (llvm::all_of(op->getOperands(),
                   [&](Value operand) { return getRunStride(operand) == 0; }))
    return 0;
  // An aligned run cannot contain the point at which its type wraps.
  if (scalarOp.opcode == Opcode::CastSigned ||
      scalarOp.opcode == Opcode::CastUnsigned)
    return isAlignedSequence(op->getOperand(0)) && getResidue(value) == 0
               ? Stride(1)
               : std::nullopt;
  if (isa<arith::DivUIOp, arith::RemUIOp, arith::DivSIOp, arith::RemSIOp,
          arith::AndIOp, arith::ShRUIOp, arith::ShRSIOp, index::DivUOp,
          index::RemUOp, index::DivSOp, index::RemSOp, index::AndOp,
          index::ShrUOp, index::ShrSOp>(op))
    return deriveQuotientStride(op);
  return std::nullopt;
}

/// Proves that each row of `memref` is contiguous, and starts at a multiple of
/// the size of a vector.
bool RunAnalyzer::proveAlignedRows(Value memref) {
  while (auto assumption = memref.getDefiningOp<memref::AssumeAlignmentOp>())
    memref = assumption.getMemref();
  auto type = cast<MemRefType>(memref.getType());
  Type elementType = type.getElementType();
  std::optional<LaunchExpr> address = context.getAddress(memref);
  if (!address || !elementType.isIntOrFloat() ||
      !llvm::is_contained({8U, 16U, 32U, 64U},
                          elementType.getIntOrFloatBitWidth()))
    return false;
  unsigned last = type.getRank() - 1;
  if (!requireSizeCondition(context.getStride(memref, last)->isEqual(1)))
    return false;
  for (unsigned dimension : llvm::seq(last)) {
    // The size is what a guard compares with, so its condition is shared.
    LaunchExpr stride = type.getLayout().isIdentity()
                            ? *context.getSize(memref, last)
                            : *context.getStride(memref, dimension);
    if (!requireSizeCondition(stride.isMultipleOf(runLength)))
      return false;
  }
  info.addressConditions.push_back(address->isMultipleOf(
      runLength * elementType.getIntOrFloatBitWidth() / 8));
  return true;
}

bool RunAnalyzer::proveAddress(const ElementAccess &access) {
  auto isRunUniform = [&](Value operand) { return getRunStride(operand) == 0; };
  OperandRange operands = access.getAddressOperands();
  if (!llvm::all_of(operands.drop_back(), isRunUniform))
    return false;
  if (isRunUniform(operands.back()))
    return true;
  if (access.isAtomic() || !isAlignedSequence(operands.back()) ||
      !proveAlignedRows(access.memref))
    return false;
  info.vectorAccesses.insert(access.op);
  return true;
}

bool RunAnalyzer::proveUniformExecution(Operation *op) {
  while ((op = op->getParentOp()) != context.getKernel()) {
    if (auto branch = dyn_cast<scf::IfOp>(op))
      if (getRunStride(branch.getCondition()) != 0)
        return false;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop && axis == AxisX && summary.isStrided(loop) &&
        (!isAlignedSequence(loop.getInductionVar()) ||
         getResidue(loop.getUpperBound()) != 0))
      return false;
  }
  return true;
}

std::optional<RunInfo> analyzeRuns(const KernelContext &context,
                                   const KernelSummary &summary,
                                   ArrayRef<ElementAccess> accesses, Axis axis,
                                   unsigned runLength, bool allowsTailGuards) {
  RunAnalyzer analyzer(context, summary, axis, runLength, allowsTailGuards);
  auto reportFailure = [&](const ElementAccess &access, StringRef what) {
    GPUSAFE_DEBUG("coarsen") << "the " << what << " of " << *access.op
                             << " does not suit runs of " << runLength;
    return std::nullopt;
  };
  // The conditions of the addresses come first, since they may cover a guard.
  for (const ElementAccess &access : accesses)
    if (!analyzer.proveAddress(access))
      return reportFailure(access, "address");
  for (const ElementAccess &access : accesses)
    if (analyzer.info.vectorAccesses.contains(access.op) &&
        !analyzer.proveUniformExecution(access.op))
      return reportFailure(access, "condition");
  if (analyzer.info.vectorAccesses.empty())
    return std::nullopt;
  return std::move(analyzer.info);
}

bool isExecutedByFullSubgroups(const KernelContext &context,
                               const KernelSummary &summary, Operation *op) {
  RunAnalyzer analyzer(context, summary, AxisX, context.getSubgroupSize(),
                       /*allowsTailGuards=*/false);
  return analyzer.proveUniformExecution(op) &&
         analyzer.info.sizeConditions.empty();
}

} // namespace mlir::gpusafe::coarsening
