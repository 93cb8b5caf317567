//===- SequentialVectorizer.cpp - Vector accesses in a thread's loop ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The thread keeps all its iterations, in their order, and splits them between
// loops of decreasing width. For f32 and an interleave count of 16:
//
//   scalar iterations, up to an address that is a multiple of 16
//   16 vectors at a time      // two cache lines in flight
//   4 vectors at a time
//   1 vector at a time
//   scalar iterations

#include "SequentialVectorizer.h"
#include "LoopWidener.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

namespace {
class SequentialLoopEmitter {
public:
  SequentialLoopEmitter(const VectorizationPlan &plan,
                        const SequentialLoopConfig &config)
      : plan(plan), config(config), loop(plan.loop), builder(plan.originalLoop),
        vectorizationFactor(config.vectorizationFactor) {}
  void emit();

private:
  using Alignment = SequentialLoopConfig::Alignment;

  Value emitChecks();
  void emitIterations(Value end, uint64_t width,
                      VectorBuilder::LoopBodyBuilderFn emitBody);
  SmallVector<Value> emitVectorLoops();

  const VectorizationPlan &plan;
  const SequentialLoopConfig &config;
  scf::ForOp loop;
  VectorBuilder builder;
  unsigned vectorizationFactor;
  /// These have type `index`. `nextIndex` counts the iterations emitted so far.
  Value tripCount, nextIndex;
  SmallVector<Value> state;
};
} // namespace

Value SequentialLoopEmitter::emitChecks() {
  Value allPass = builder.createConstant(builder.getI1Type(), 1);
  auto addCheck = [&](Value check) {
    allPass = builder.createLogicalAnd(allPass, check);
  };
  addCheck(config.emitCondition(builder));
  LoopWidener widener(plan, builder, vectorizationFactor, loop.getLowerBound());
  addCheck(widener.emitRuntimeChecks(
      builder.createIntCast(tripCount, builder.getI64Type())));
  if (config.alignment == Alignment::Peeled && plan.accesses.size() > 1)
    addCheck(widener.emitAlignmentChecks(
        widener.emitPeelCount(vectorizationFactor)));
  if (config.alignment != Alignment::Checked)
    return allPass;

  addCheck(widener.emitAlignmentChecks(builder.createIndex(0)));
  // Otherwise the rows of some lanes would pass, and a subgroup would run both
  // versions.
  for (const MemoryAccess &access : plan.accesses) {
    auto metadata = memref::ExtractStridedMetadataOp::create(
        builder, widener.getFirstIterationValue(access.memref));
    for (Value stride : metadata.getStrides().drop_back())
      addCheck(builder.createIsMultipleOf(stride, vectorizationFactor));
  }
  return allPass;
}

/// Emits as many groups of `width` iterations as fit below `end`.
void SequentialLoopEmitter::emitIterations(
    Value end, uint64_t width, VectorBuilder::LoopBodyBuilderFn emitBody) {
  Value step = builder.createIndex(width);
  Value remainingCount = builder.createSub(end, nextIndex);
  Value count = builder.createSub(remainingCount,
                                  builder.createURem(remainingCount, step));
  Value start = nextIndex;
  nextIndex = builder.createAdd(start, count);
  if (isConstantIntValue(count, width))
    state = emitBody(start, state);
  else if (!isConstantIntValue(count, 0))
    state = builder.createFor(start, nextIndex, step, state, emitBody);
}

SmallVector<Value> SequentialLoopEmitter::emitVectorLoops() {
  LoopWidener widener(plan, builder, vectorizationFactor, loop.getLowerBound());
  widener.emitInitialState();
  state = loop.getInitArgs();
  nextIndex = builder.createIndex(0);
  auto emitScalar = [&](Value index, ValueRange iterArgs) {
    return widener.emitScalarIteration(index, iterArgs);
  };
  if (config.alignment == Alignment::Peeled)
    emitIterations(widener.emitPeelCount(vectorizationFactor), 1, emitScalar);
  // A narrower loop runs at most 3 times, and waits for its loads each time.
  for (uint64_t partCount = config.interleaveCount; partCount != 0;
       partCount = partCount == 2 ? 1 : partCount / 4) {
    auto emitParts = [&](Value index, ValueRange iterArgs) {
      SmallVector<Value> indices;
      for (uint64_t part = 0; part < partCount; ++part)
        indices.push_back(builder.createAdd(index, part * vectorizationFactor));
      return widener.emitReplicatedIterations(indices, iterArgs);
    };
    emitIterations(tripCount, partCount * vectorizationFactor, emitParts);
  }
  emitIterations(tripCount, 1, emitScalar);
  return state;
}

void SequentialLoopEmitter::emit() {
  tripCount = builder.createIntCast(
      builder.createSub(loop.getUpperBound(), loop.getLowerBound()),
      builder.getIndexType());
  Value hasIteration = builder.createCmp(
      loop.getUnsignedCmp() ? CmpIPredicate::ult : CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
  // A signed comparison also excludes a trip count that `index` cannot hold.
  Value isLong = builder.createCmp(CmpIPredicate::sge, tripCount,
                                   config.getMinTripCount());
  versionLoop(
      plan, builder, builder.createLogicalAnd(hasIteration, isLong),
      /*isEmptyOtherwise=*/false, [&] { return emitChecks(); },
      [&] { return emitVectorLoops(); });
}

void vectorization::vectorizeSequentialLoop(
    VectorizationPlan &plan, const SequentialLoopConfig &config) {
  assert(llvm::isPowerOf2_32(config.interleaveCount) &&
         "the loops must end with one of single vectors");
  plan.hoistBounds();
  SequentialLoopEmitter(plan, config).emit();
}
