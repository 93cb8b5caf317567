//===- GPUVectorizer.cpp - Vectorization across a GPU's threads -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// With group size G and step S, a group covers chunks of G consecutive elements
// that are S apart. With vectorization factor V, each thread loads V
// consecutive elements, so the group covers V chunks at a time. It still covers
// the same elements, whatever other groups do. For G = S = 4 and V = 2:
//
//   element          0 1 2 3 4 5 6 7
//   thread, before   0 1 2 3 0 1 2 3
//   thread, after    0 0 1 1 2 2 3 3
//
// If S equals G the chunks are contiguous, and may start at any address. The
// vectors then cover whole sectors. The *edges*, which are the elements before
// and after them, run as one more scalar iteration of the group, with an
// element in each thread. No sector is accessed twice, as it would be by the
// lanes of a masked vector access.

#include "GPUVectorizer.h"
#include "LoopWidener.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

static constexpr unsigned vectorLoadBytes = 16, sectorBytes = 32;

namespace {
/// Iterations are numbered from the group's first element, as if the loop had
/// step 1.
class GPULoopEmitter {
public:
  GPULoopEmitter(const VectorizationPlan &plan, const ThreadGroup &group,
                 const GPULoopOptions &options)
      : plan(plan), group(group), options(options), builder(plan.originalLoop),
        vectorizationFactor(plan.getGPUVectorizationFactor()),
        sectorElements(sectorBytes * 8 /
                       plan.getElementBitWidth(*plan.getNarrowestAccess())) {}
  void emit();

private:
  Value createBlockSize(gpu::Dimension dimension) {
    return gpu::BlockDimOp::create(builder, dimension);
  }
  std::pair<Value, Value> emitByteRange(Value buffer);
  Value emitLaunchChecks();
  Value emitPrecondition();
  Value emitPeelCount(LoopWidener &widener);
  Value emitAccessChecks();

  unsigned selectInterleaveCount() const;
  VectorState emitParts(LoopWidener &widener, ArrayRef<Value> indices,
                        VectorState state);
  void emitMainLoop(LoopWidener &widener, uint64_t interleaveCount,
                    VectorState &state, Value &nextIndex);
  SmallVector<Value> emitEdges(LoopWidener &widener, Value peelCount,
                               const SmallVector<Value> &results);
  SmallVector<Value> emitVectorLoops();

  const VectorizationPlan &plan;
  const ThreadGroup &group;
  const GPULoopOptions &options;
  VectorBuilder builder;
  unsigned vectorizationFactor;
  /// The number of the narrowest elements in a sector.
  unsigned sectorElements;
  /// The lower bound of the group's first thread.
  Value groupLowerBound;
  /// These have type `index`. `tripCount` is `upper bound - groupLowerBound`.
  Value threadIndex, groupSize, step, tripCount;
  /// The iteration after the last vector.
  Value vectorEnd;
};
} // namespace

/// If `newSum` is `oldSum` plus extended bytes or products of them, returns an
/// equivalent in NVIDIA's `dp4a`, which LLVM never selects. Otherwise returns
/// `newSum`. This moves terms between lanes, but keeps the total.
static Value rewriteAsDp4a(VectorBuilder &builder, Value newSum, Value oldSum) {
  auto add = newSum.getDefiningOp<arith::AddIOp>();
  if (!add || !llvm::is_contained(add->getOperands(), oldSum) ||
      newSum.getType() !=
          VectorType::get(vectorLoadBytes, builder.getI32Type()))
    return newSum;
  SmallVector<Value, 2> factors = {add.getLhs() == oldSum ? add.getRhs()
                                                          : add.getLhs()};
  if (auto product = factors[0].getDefiningOp<arith::MulIOp>())
    factors = product->getOperands();
  std::string intrinsic = "llvm.nvvm.idp4a";
  for (Value &factor : factors) {
    Operation *extension = factor.getDefiningOp();
    if (!isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(extension) ||
        !getElementTypeOrSelf(extension->getOperand(0)).isInteger(8))
      return newSum;
    factor = extension->getOperand(0);
    intrinsic += isa<arith::ExtSIOp>(extension) ? ".s" : ".u";
  }
  if (factors.size() == 1) {
    factors.push_back(builder.createConstantLike(factors[0], 1));
    intrinsic += ".u";
  }

  auto packedType = VectorType::get(vectorLoadBytes / 4, builder.getI32Type());
  for (Value &factor : factors)
    factor = vector::BitCastOp::create(builder, packedType, factor);
  Value sum = oldSum;
  for (int64_t lane = 0; lane < packedType.getNumElements(); ++lane) {
    SmallVector<Value> operands;
    for (Value source : {factors[0], factors[1], sum})
      operands.push_back(vector::ExtractOp::create(builder, source, lane));
    auto call = LLVM::CallIntrinsicOp::create(builder, builder.getI32Type(),
                                              builder.getStringAttr(intrinsic),
                                              operands);
    sum = vector::InsertOp::create(builder, call.getResult(0), sum, lane);
  }
  return sum;
}

//===----------------------------------------------------------------------===//
// Run-time checks. Each is uniform in the group.
//===----------------------------------------------------------------------===//

/// Emits the lowest address of `buffer`, and the number of bytes that it spans.
std::pair<Value, Value> GPULoopEmitter::emitByteRange(Value buffer) {
  // The memref.get_global need not dominate the loop.
  if (auto global = buffer.getDefiningOp<memref::GetGlobalOp>())
    buffer = builder.clone(*global)->getResult(0);
  unsigned elementBytes = llvm::PowerOf2Ceil(llvm::divideCeil(
      plan.getBitWidth(getElementTypeOrSelf(buffer.getType())), 8));
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, buffer);
  SmallVector<Value> lowestIndices;
  Value span = builder.createIndex(1);
  for (auto [size, stride] :
       llvm::zip_equal(metadata.getSizes(), metadata.getStrides())) {
    Value lastIndex = builder.createAdd(size, -1);
    Value isNegative = builder.createCmp(CmpIPredicate::slt, stride, 0);
    lowestIndices.push_back(
        builder.createSelect(isNegative, lastIndex, builder.createIndex(0)));
    Value absoluteStride = builder.createSelect(
        isNegative, builder.createSub(builder.createIndex(0), stride), stride);
    span =
        builder.createAdd(span, builder.createMul(lastIndex, absoluteStride));
  }
  Value start =
      builder.createElementAddress(buffer, lowestIndices, elementBytes);
  return {start, builder.createMul(span, elementBytes)};
}

/// Emits the checks that `group` requires. Null stands for true.
Value GPULoopEmitter::emitLaunchChecks() {
  Value allPass;
  auto addCheck = [&](Value check) {
    allPass = builder.createLogicalAnd(allPass, check);
  };
  if (group.needsBlockSizeCheck && group.isWorkgroup)
    for (gpu::Dimension dimension : {gpu::Dimension::y, gpu::Dimension::z})
      addCheck(
          builder.createCmp(CmpIPredicate::eq, createBlockSize(dimension), 1));
  if (group.needsBlockSizeCheck && !group.isWorkgroup)
    addCheck(builder.createIsMultipleOf(createBlockSize(gpu::Dimension::x),
                                        group.size));
  if (group.assumedSubgroupSize)
    addCheck(builder.createCmp(
        CmpIPredicate::eq, gpu::SubgroupSizeOp::create(builder, IntegerAttr()),
        *group.assumedSubgroupSize));
  for (auto [loaded, written] : group.runtimeAliasChecks) {
    auto [loadedStart, loadedSize] = emitByteRange(loaded);
    auto [writtenStart, writtenSize] = emitByteRange(written);
    addCheck(builder.createAreDisjoint(loadedStart, loadedSize, writtenStart,
                                       writtenSize));
  }
  return allPass;
}

/// Emits the cheap checks, which a short loop fails.
Value GPULoopEmitter::emitPrecondition() {
  scf::ForOp loop = plan.loop;
  Value allPass = builder.createCmp(loop.getUnsignedCmp() ? CmpIPredicate::ult
                                                          : CmpIPredicate::slt,
                                    groupLowerBound, loop.getUpperBound());
  // A few scalar iterations cost less than the checks and the edges do.
  Value minIterations =
      builder.createIndex(std::max(2U, vectorizationFactor / 4));
  Value isLong = builder.createCmp(
      CmpIPredicate::ugt, builder.createUDiv(tripCount, minIterations), step);
  return builder.createLogicalAnd(allPass, isLong);
}

/// Emits the number of iterations before the first sector, or 0 if the chunks
/// are not contiguous.
Value GPULoopEmitter::emitPeelCount(LoopWidener &widener) {
  Value paddingElements = widener.emitPeelCount(sectorElements);
  Value isContiguous = builder.createCmp(CmpIPredicate::eq, step, groupSize);
  return builder.createSelect(isContiguous, paddingElements,
                              builder.createIndex(0));
}

/// Emits the other checks, for a loop that has an iteration.
Value GPULoopEmitter::emitAccessChecks() {
  Value allPass = emitLaunchChecks();
  auto addCheck = [&](Value check) {
    allPass = builder.createLogicalAnd(allPass, check);
  };
  if (options.emitCondition)
    addCheck(options.emitCondition(builder));
  // An index that is up to 128 steps past the end must not overflow.
  addCheck(builder.createCmp(CmpIPredicate::ult, tripCount,
                             1ULL << (plan.indexWidth - 2)));
  addCheck(builder.createCmp(CmpIPredicate::ult, step,
                             1ULL << (plan.indexWidth - 10)));
  addCheck(builder.createCmp(CmpIPredicate::uge, tripCount, sectorElements));

  // Unless the chunks are contiguous, each must consist of whole vectors.
  Value isSizeAligned =
      builder.createIsMultipleOf(groupSize, vectorizationFactor);
  Value isStepAligned = builder.createIsMultipleOf(step, vectorizationFactor);
  Value areAligned = builder.createLogicalAnd(isStepAligned, isSizeAligned);
  Value hasGaps = builder.createCmp(CmpIPredicate::ugt, step, groupSize);
  Value hasAlignedChunks = builder.createLogicalAnd(hasGaps, areAligned);
  Value trueValue = builder.createConstant(builder.getI1Type(), 1);
  Value isContiguous = builder.createCmp(CmpIPredicate::eq, step, groupSize);
  addCheck(builder.createSelect(isContiguous, trueValue, hasAlignedChunks));

  // The widener computes the first iteration of the group's first thread, which
  // is an iteration of the source only if the checks above pass.
  auto emitThen = [&]() -> SmallVector<Value> {
    LoopWidener widener(plan, builder, vectorizationFactor, groupLowerBound);
    Value isLegal = widener.emitRuntimeChecks(
        builder.createIntCast(tripCount, builder.getI64Type()));
    Value isAligned = widener.emitAlignmentChecks(emitPeelCount(widener));
    return {builder.createLogicalAnd(isLegal, isAligned)};
  };
  auto emitElse = [&]() -> SmallVector<Value> { return {allPass}; };
  return builder.createIf(allPass, builder.getI1Type(), emitThen, emitElse)[0];
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Interleaving hides the latency of loads, and amortizes the loop overhead.
unsigned GPULoopEmitter::selectInterleaveCount() const {
  unsigned scalarOpCount = vectorizationFactor * plan.countLaneOps();
  if (scalarOpCount > 64)
    return 1;
  if (llvm::none_of(plan.accesses, std::mem_fn(&MemoryAccess::isStore)))
    return scalarOpCount <= 4 ? 8 : 4;
  // The stored vectors of all parts are live at once. More than 32 registers
  // would reduce the occupancy of the whole kernel.
  return plan.accesses.size() <= 2 || scalarOpCount <= 32 ? 2 : 1;
}

/// Emits a vector iteration at each of `indices`, and returns the new state.
VectorState GPULoopEmitter::emitParts(LoopWidener &widener,
                                      ArrayRef<Value> indices,
                                      VectorState state) {
  if (plan.strategy == LaneStrategy::Replicate)
    return widener.emitReplicatedIterations(indices, state);
  for (Value index : indices) {
    VectorState newState =
        widener.emitIteration({.baseIndex = index, .isAligned = true}, state);
    if (options.hasDp4a)
      for (auto [newSum, oldSum] : llvm::zip_equal(newState, state))
        newSum = rewriteAsDp4a(builder, newSum, oldSum);
    state = std::move(newState);
  }
  // LLVM does not know that the loads of later parts may pass these stores.
  Block *body = builder.getInsertionBlock();
  for (Operation *store : llvm::to_vector(body->getOps<vector::StoreOp>()))
    store->moveBefore(body, body->end());
  return state;
}

/// Emits an unmasked loop from `nextIndex`, and updates `state` and
/// `nextIndex`. It leaves fewer than `interleaveCount` full vectors.
void GPULoopEmitter::emitMainLoop(LoopWidener &widener,
                                  uint64_t interleaveCount, VectorState &state,
                                  Value &nextIndex) {
  Value start = nextIndex;
  Value stride = builder.createMul(step, vectorizationFactor);
  Value loopStep = builder.createMul(stride, interleaveCount);
  Value lastPartOffset = builder.createMul(stride, interleaveCount - 1);
  Value end = builder.createSub(vectorEnd, lastPartOffset);
  auto emitPartsAt = [&](Value index, ValueRange oldState) {
    SmallVector<Value> indices;
    for (uint64_t part = 0; part < interleaveCount; ++part)
      indices.push_back(
          builder.createAdd(index, builder.createMul(stride, part)));
    return emitParts(widener, indices, oldState);
  };

  if (interleaveCount == 1 || !getConstantIntValue(step)) {
    // The last iter_arg carries `nextIndex` out of the loop.
    auto emitBody = [&](Value index, ValueRange iterArgs) {
      SmallVector<Value> yielded = emitPartsAt(index, iterArgs.drop_back());
      yielded.push_back(builder.createAdd(index, loopStep));
      return yielded;
    };
    state.push_back(start);
    state = builder.createFor(start, end, loopStep, state, emitBody);
    nextIndex = state.pop_back_val();
    return;
  }

  // Division by a constant step is cheap, so the loop can count in an i32,
  // which takes one register.
  Value span = builder.createAdd(builder.createSub(end, start), -1);
  Value count = builder.createAdd(builder.createUDiv(span, loopStep), 1);
  count =
      arith::MinUIOp::create(builder, count, builder.createIndex(INT32_MAX));
  Value zero = builder.createIndex(0);
  Value hasIteration = builder.createCmp(CmpIPredicate::slt, start, end);
  count = builder.createSelect(hasIteration, count, zero);
  Value limit = builder.createIntCast(count, builder.getI32Type());
  auto emitIndex = [&](Value counter) {
    Value wide = builder.createIntCast(counter, builder.getIndexType());
    return builder.createAdd(start, builder.createMul(wide, loopStep));
  };
  auto emitBody = [&](Value counter, ValueRange iterArgs) {
    return emitPartsAt(emitIndex(counter), iterArgs);
  };
  Value counterStep = builder.createConstantLike(limit, 1);
  Value counterStart = builder.createConstantLike(limit, 0);
  state = builder.createFor(counterStart, limit, counterStep, state, emitBody);
  nextIndex = emitIndex(count);
}

/// Emits the iterations below `peelCount` and from `vectorEnd`, which continue
/// from the loop's `results` so far.
SmallVector<Value>
GPULoopEmitter::emitEdges(LoopWidener &widener, Value peelCount,
                          const SmallVector<Value> &results) {
  Type i32 = builder.getI32Type();
  auto emitEdge = [&](Value edge, ValueRange iterArgs) {
    Value position = builder.createIntCast(edge, builder.getIndexType());
    Value isHead = builder.createCmp(CmpIPredicate::ult, position, peelCount);
    Value tailIndex =
        builder.createAdd(position, builder.createSub(vectorEnd, peelCount));
    Value index = builder.createSelect(isHead, position, tailIndex);
    auto emitThen = [&] {
      return widener.emitScalarIteration(index, iterArgs);
    };
    if (step == groupSize)
      return emitThen();
    Value isInChunk = builder.createCmp(
        CmpIPredicate::ult, builder.createURem(index, step), groupSize);
    return builder.createIf(isInChunk, iterArgs.getTypes(), emitThen,
                            [&] { return SmallVector<Value>(iterArgs); });
  };
  Value edgeCount = builder.createIntCast(
      builder.createAdd(builder.createSub(tripCount, vectorEnd), peelCount),
      i32);
  // The last threads take the edges, because they have the fewest vectors.
  Value firstEdge = builder.createIntCast(
      builder.createSub(builder.createAdd(groupSize, -1), threadIndex), i32);
  if (group.size < 2 * sectorElements)
    return builder.createFor(firstEdge, edgeCount,
                             builder.createIntCast(groupSize, i32), results,
                             emitEdge);
  return builder.createIf(
      builder.createCmp(CmpIPredicate::slt, firstEdge, edgeCount),
      ValueRange(results).getTypes(),
      [&] { return emitEdge(firstEdge, results); }, [&] { return results; });
}

SmallVector<Value> GPULoopEmitter::emitVectorLoops() {
  if (options.needsEntryBarrier)
    gpu::BarrierOp::create(builder);
  LoopWidener widener(plan, builder, vectorizationFactor, groupLowerBound);
  Value peelCount = emitPeelCount(widener);
  VectorState state = widener.emitInitialState();
  Value remainingCount = builder.createSub(tripCount, peelCount);
  vectorEnd = builder.createSub(
      tripCount,
      builder.createURem(remainingCount, builder.createIndex(sectorElements)));

  Value threadOffset = builder.createMul(threadIndex, vectorizationFactor);
  if (step != groupSize) {
    // Skip the gaps between the earlier chunks.
    Type i32 = builder.getI32Type();
    Value narrowOffset = builder.createIntCast(threadOffset, i32);
    Value chunkIndex = builder.createIntCast(
        builder.createUDiv(narrowOffset, builder.createIntCast(groupSize, i32)),
        builder.getIndexType());
    threadOffset = builder.createAdd(
        threadOffset,
        builder.createMul(chunkIndex, builder.createSub(step, groupSize)));
  }
  Value nextIndex = builder.createAdd(peelCount, threadOffset);

  if (unsigned interleaveCount = selectInterleaveCount(); interleaveCount > 1)
    emitMainLoop(widener, interleaveCount, state, nextIndex);
  emitMainLoop(widener, 1, state, nextIndex);
  SmallVector<Value> results =
      emitEdges(widener, peelCount, widener.emitLiveOuts(state, tripCount));
  if (options.needsExitBarrier)
    gpu::BarrierOp::create(builder);
  return results;
}

void GPULoopEmitter::emit() {
  scf::ForOp loop = plan.loop;
  Type indexType = builder.getIndexType();
  threadIndex = gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
  groupSize = group.size ? builder.createIndex(group.size)
                         : createBlockSize(gpu::Dimension::x);
  if (!group.isWorkgroup)
    threadIndex = builder.createURem(threadIndex, groupSize);
  groupLowerBound = builder.createSub(
      loop.getLowerBound(),
      builder.createIntCast(threadIndex, loop.getInductionVar().getType()));
  step = builder.createIntCast(loop.getStep(), indexType);
  // With one SSA value for both, the compares between them fold.
  if (isConstantIntValue(step, group.size))
    step = groupSize;
  tripCount = builder.createIntCast(
      builder.createSub(loop.getUpperBound(), groupLowerBound), indexType);

  versionLoop(
      plan, builder, emitPrecondition(), /*isEmptyOtherwise=*/false,
      [&] { return emitAccessChecks(); }, [&] { return emitVectorLoops(); });
}

void vectorization::vectorizeForGPU(VectorizationPlan &plan,
                                    const ThreadGroup &group,
                                    const GPULoopOptions &options) {
  plan.hoistBounds();
  GPULoopEmitter(plan, group, options).emit();
}
