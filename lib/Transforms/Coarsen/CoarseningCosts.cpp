//===- CoarseningCosts.cpp - Estimates of time and registers --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CoarseningCosts.h"
#include "../Utils/IntegerDivision.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::gpusafe::coarsening {

static unsigned estimateOpInstructionCount(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return 0;
  if (isIntegerDivision(op))
    return 4;
  bool isLibraryFunction =
      isa<math::MathDialect>(op->getDialect()) &&
      ScalarOp::match(op->getResult(0)).opcode == Opcode::Unknown;
  if (!isLibraryFunction && !isa<arith::DivFOp, arith::RemFOp>(op))
    return 1;
  if (getFastMath(op).approxFunc())
    return 4;
  // These have a slow path that the back end expands in line.
  if (isa<math::SinOp, math::CosOp, math::TanOp, math::SincosOp, math::PowFOp,
          arith::RemFOp>(op))
    return 80;
  return op->getResult(0).getType().isF64() ? 50 : 16;
}

uint64_t estimateInstructionCount(Block &block) {
  uint64_t count = 0;
  block.walk([&](Operation *op) { count += estimateOpInstructionCount(op); });
  return count;
}

/// Returns the size of `type`, and 0 for a predicate.
static unsigned getRegisterBytes(Type type) {
  Type elementType = getElementTypeOrSelf(type);
  unsigned bytes = elementType.isIntOrFloat()
                       ? elementType.getIntOrFloatBitWidth() / 8
                       : sizeof(uint32_t);
  auto vectorType = dyn_cast<VectorType>(type);
  return vectorType ? bytes * vectorType.getNumElements() : bytes;
}

unsigned estimateLaneBytes(const KernelContext &context,
                           const StrideAnalysis &strides,
                           bool packsNarrowValues) {
  // In post-order, the position of an op is the end of its regions.
  DenseMap<Operation *, unsigned> positions;
  context.getKernel().walk(
      [&](Operation *op) { positions.try_emplace(op, positions.size()); });
  SmallVector<int> changes(positions.size() + 1);
  auto addLiveRange = [&](Value value, unsigned start) {
    int bytes = getRegisterBytes(value.getType());
    if (strides.getStrides(value, AxisX).thread || !bytes)
      return;
    unsigned end = start;
    for (Operation *user : value.getUsers()) {
      // A value that a loop uses is live in all of it.
      for (Operation *op = user; op->getBlock() != value.getParentBlock();) {
        op = op->getParentOp();
        if (isa<LoopLikeOpInterface>(op))
          user = op;
      }
      end = std::max(end, positions[user]);
    }
    bytes = packsNarrowValues ? bytes : std::max<int>(bytes, sizeof(uint32_t));
    changes[start] += bytes;
    changes[end] -= bytes;
  };
  context.getKernel().walk([&](Block *block) {
    for (Value argument : block->getArguments())
      addLiveRange(argument, positions[&block->front()]);
    for (Operation &op : *block)
      for (Value result : op.getResults())
        addLiveRange(result, positions[&op]);
  });
  int liveBytes = 0, maxBytes = 1;
  for (int change : changes) {
    liveBytes += change;
    maxBytes = std::max(maxBytes, liveBytes);
  }
  return maxBytes;
}

uint64_t estimateAccessStride(const ElementAccess &access,
                              const StrideAnalysis &strides, Axis axis) {
  OperandRange operands = access.getAddressOperands();
  for (Value operand : operands.drop_back())
    if (strides.estimateStride(operand, axis))
      return StrideAnalysis::largeStride;
  return strides.estimateStride(operands.back(), axis);
}

unsigned estimateShuffleCount(const KernelContext &context,
                              const ThreadLayout &layout) {
  // The thread and the lane of each source thread.
  SmallVector<std::pair<unsigned, unsigned>> owners(
      size_t(context.getSubgroupSize()) * layout.getLaneCount());
  for (unsigned thread : llvm::seq(context.getSubgroupSize()))
    for (unsigned lane : llvm::seq(layout.getLaneCount()))
      owners[layout.getSourceThread(thread, lane)] = {thread, lane};
  unsigned count = 0;
  context.getKernel().walk([&](Operation *op) {
    if (!isExchange(op))
      return;
    // A shuffle moves one lane of one operand.
    DenseSet<std::pair<int, unsigned>> movedValues;
    for (auto [owner, source] : llvm::zip_equal(owners, getExchangeSources(op)))
      if (source.isUsed() && owners[source.thread].first != owner.first)
        movedValues.insert({source.operand, owners[source.thread].second});
    count += movedValues.size();
  });
  return count;
}

bool hasShortTripCount(scf::ForOp loop, uint64_t limit) {
  std::optional<APInt> lowerBound = getIntConstant(loop.getLowerBound());
  std::optional<APInt> upperBound = getIntConstant(loop.getUpperBound());
  std::optional<APInt> step = getIntConstant(loop.getStep());
  return lowerBound && upperBound && step && !step->isZero() &&
         (*upperBound - *lowerBound).udiv(*step).ule(limit);
}

unsigned selectUnrollCount(scf::ForOp loop) {
  constexpr unsigned maxBytesInFlight = 128;
  constexpr unsigned maxUnrollCount = 8;
  constexpr uint64_t maxUnrolledInstructionCount = 600;
  // LLVM unrolls a short loop completely.
  if (hasShortTripCount(loop, 16))
    return 1;
  unsigned loadedBytes = 0;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (isa<memref::LoadOp, vector::LoadOp>(op))
      loadedBytes +=
          std::max<unsigned>(getRegisterBytes(op.getResult(0).getType()), 4);
    else if (op.getNumRegions() || !isMemoryEffectFree(&op))
      return 1;
  }
  if (!loadedBytes)
    return 1;
  uint64_t count =
      std::min<uint64_t>({maxBytesInFlight / loadedBytes, maxUnrollCount,
                          maxUnrolledInstructionCount /
                              estimateInstructionCount(*loop.getBody())});
  return std::max<uint64_t>(std::bit_floor(count), 1);
}

} // namespace mlir::gpusafe::coarsening
