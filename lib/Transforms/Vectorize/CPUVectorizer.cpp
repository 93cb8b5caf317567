//===- CPUVectorizer.cpp - Vectorization for a CPU's SIMD unit ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Emits a vector loop whose tail is masked. With vectorization factor 8,
// interleave count 2 and the style `Steps`, `for (i = 0; i < n; ++i) sum +=
// a[i]` becomes:
//
//   end = (n - 1) / 16 * 16
//   for (i = 0; i < end; i += 16) { s0 += a[i : 8]; s1 += a[i + 8 : 8]; }
//   s0 += a[end : 8]      in the lanes below n
//   s1 += a[end + 8 : 8]  in the lanes below n
//   sum += reduce(s0 + s1)

#include "CPUVectorizer.h"
#include "LoopWidener.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

static constexpr std::pair<StringLiteral, TailFoldingStyle> styleNames[] = {
    {"masked", TailFoldingStyle::Masked},
    {"loop", TailFoldingStyle::Loop},
    {"steps", TailFoldingStyle::Steps},
    {"overlap", TailFoldingStyle::Overlap}};

StringRef vectorization::getStyleName(TailFoldingStyle style) {
  for (auto [name, candidate] : styleNames)
    if (candidate == style)
      return name;
  llvm_unreachable("unknown tail folding style");
}

std::optional<TailFoldingStyle> vectorization::parseStyleName(StringRef name) {
  for (auto [candidate, style] : styleNames)
    if (candidate == name)
      return style;
  return std::nullopt;
}

void VectorizationConfig::print(llvm::raw_ostream &os) const {
  os << "vectorization factor " << vectorizationFactor << ", interleave count "
     << interleaveCount << ", shape '" << getStyleName(style) << "'";
}

namespace {
/// The emitted loops count scalar iterations from 0 in an i64, whatever the
/// type and the step of the original induction variable.
class CPULoopEmitter {
public:
  CPULoopEmitter(const VectorizationPlan &plan,
                 const VectorizationConfig &config, VectorBuilder &builder,
                 Value tripCount)
      : plan(plan), config(config), builder(builder), tripCount(tripCount),
        widener(plan, builder, config.vectorizationFactor,
                plan.getLoop().getLowerBound()) {}

  /// Returns the results of the loop.
  SmallVector<Value> emit();

private:
  Value emitLaneMask(Value lastLane, uint64_t firstLane);
  Value emitMainLoop();
  void emitMaskedLoop(Value start);
  VectorIteration getOverlappingIteration(Value start, uint64_t offset);
  void emitMaskedEpilogue(Value start);

  const VectorizationPlan &plan;
  const VectorizationConfig &config;
  VectorBuilder &builder;
  Value tripCount;
  LoopWidener widener;
  /// The state of each interleaved part.
  SmallVector<VectorState> states;
};
} // namespace

/// Emits `[firstLane, firstLane + 1, ...] <= lastLane`. Both sides are less
/// than the main loop's step, so the compare can be as narrow as the data.
Value CPULoopEmitter::emitLaneMask(Value lastLane, uint64_t firstLane) {
  bool fitsInI8 = config.vectorizationFactor * config.interleaveCount <= 128;
  Type type = builder.getIntegerType(
      std::max(plan.widestStoredBits, fitsInI8 ? 8u : 16u));
  Value limit = builder.createSplat(builder.createIntCast(lastLane, type),
                                    config.vectorizationFactor);
  Value lanes = builder.createStepVector(limit.getType(), firstLane);
  return builder.createCmp(CmpIPredicate::sle, lanes, limit);
}

/// Returns the number of scalar iterations that the main loop covers. It leaves
/// at least one, so that a trip count equal to its step does not enter it.
Value CPULoopEmitter::emitMainLoop() {
  Value step = builder.createConstantLike(
      tripCount, uint64_t(config.vectorizationFactor) * config.interleaveCount);
  Value end = builder.createMul(
      builder.createUDiv(builder.createAdd(tripCount, -1), step), step);
  size_t stateSize = states[0].size();
  SmallVector<Value> initArgs;
  for (const VectorState &state : states)
    initArgs.append(state);

  auto emitBody = [&](Value baseIndex, ValueRange iterArgs) {
    SmallVector<Value> yielded;
    for (uint64_t part = 0; part < config.interleaveCount; ++part)
      yielded.append(
          widener.emitIteration({baseIndex, part * config.vectorizationFactor},
                                iterArgs.slice(part * stateSize, stateSize)));
    return yielded;
  };
  SmallVector<Value> results = builder.createFor(
      builder.createConstantLike(tripCount, 0), end, step, initArgs, emitBody);
  for (auto [part, state] : llvm::enumerate(states))
    state = VectorState(ArrayRef(results).slice(part * stateSize, stateSize));
  return end;
}

void CPULoopEmitter::emitMaskedLoop(Value start) {
  VectorState &state = states[0];
  size_t stateSize = state.size();
  // The first `stateSize` iter_args are the results, and the last are the state
  // for the next iteration. They are the same if the loop keeps its selects.
  SmallVector<Value> initArgs = state;
  if (!config.keepsLatchSelect)
    initArgs.append(state);

  auto emitBody = [&](Value baseIndex, ValueRange iterArgs) {
    Value lastLane =
        builder.createAdd(builder.createSub(tripCount, baseIndex), -1);
    lastLane = arith::MinUIOp::create(
        builder, lastLane,
        builder.createConstantLike(lastLane, config.vectorizationFactor - 1));
    VectorIteration iteration = {baseIndex, 0, emitLaneMask(lastLane, 0)};
    ValueRange oldState = iterArgs.take_back(stateSize);
    VectorState newState = widener.emitIteration(iteration, oldState);
    SmallVector<Value> yielded =
        widener.emitLatchSelects(iteration.mask, newState, oldState);
    if (!config.keepsLatchSelect)
      yielded.append(newState);
    return yielded;
  };
  Value step =
      builder.createConstantLike(tripCount, config.vectorizationFactor);
  state = builder.createFor(start, tripCount, step, initArgs, emitBody);
  state.truncate(stateSize);
}

/// Returns the iteration at `start + offset`, moved back if necessary so that
/// it ends at the trip count. The lanes that it repeats are inactive.
VectorIteration CPULoopEmitter::getOverlappingIteration(Value start,
                                                        uint64_t offset) {
  Value firstActive = builder.createAdd(start, offset);
  Value maxBaseIndex =
      builder.createAdd(tripCount, -uint64_t(config.vectorizationFactor));
  Value baseIndex = arith::MinUIOp::create(builder, firstActive, maxBaseIndex);
  Value isRepeated = emitLaneMask(
      builder.createAdd(builder.createSub(firstActive, baseIndex), -1), 0);
  Value mask = arith::XOrIOp::create(builder, isRepeated,
                                     builder.createConstantLike(isRepeated, 1));
  return {.baseIndex = baseIndex, .mask = mask, .overlapsPrevious = true};
}

void CPULoopEmitter::emitMaskedEpilogue(Value start) {
  Value lastLane = builder.createAdd(builder.createSub(tripCount, start), -1);
  for (auto [part, state] : llvm::enumerate(states)) {
    uint64_t offset = part * config.vectorizationFactor;
    VectorIteration iteration =
        config.style == TailFoldingStyle::Overlap
            ? getOverlappingIteration(start, offset)
            : VectorIteration{start, offset, emitLaneMask(lastLane, offset)};
    state = widener.emitMaskedIteration(iteration, state);
  }
}

SmallVector<Value> CPULoopEmitter::emit() {
  bool hasMainLoop = config.style != TailFoldingStyle::Masked;
  states.assign(hasMainLoop ? config.interleaveCount : 1,
                widener.emitInitialState());
  Value tailStart =
      hasMainLoop ? emitMainLoop() : builder.createConstantLike(tripCount, 0);
  if (!hasMainLoop || config.style == TailFoldingStyle::Loop)
    emitMaskedLoop(tailStart);
  else
    emitMaskedEpilogue(tailStart);
  return widener.emitLiveOuts(states, tripCount);
}

/// Emits the i64 trip count of `loop`, which must have an iteration: otherwise
/// its step may be 0.
static Value emitTripCount(VectorBuilder &builder, scf::ForOp loop) {
  Value span = builder.createSub(loop.getUpperBound(), loop.getLowerBound());
  Value lastIteration =
      builder.createUDiv(builder.createAdd(span, -1), loop.getStep());
  return builder.createAdd(
      builder.createIntCast(lastIteration, builder.getI64Type()), 1);
}

void vectorization::vectorizeForCPU(VectorizationPlan &plan,
                                    const VectorizationConfig &config) {
  assert(config.interleaveCount > 0 && "the main loop would have step 0");
  plan.hoistBounds();
  VectorBuilder builder(plan.originalLoop);
  scf::ForOp loop = plan.loop;
  bool needsFullVector = config.style == TailFoldingStyle::Overlap;

  auto emitChecks = [&] {
    Value tripCount = emitTripCount(builder, loop);
    LoopWidener widener(plan, builder, config.vectorizationFactor,
                        loop.getLowerBound());
    Value checksPass = widener.emitRuntimeChecks(tripCount);
    if (!needsFullVector)
      return checksPass;
    return builder.createLogicalAnd(
        checksPass, builder.createCmp(CmpIPredicate::uge, tripCount,
                                      config.vectorizationFactor));
  };
  auto emitVectorLoop = [&] {
    Value tripCount = emitTripCount(builder, loop);
    return CPULoopEmitter(plan, config, builder, tripCount).emit();
  };
  bool needsChecks = needsFullVector || LoopWidener::needsRuntimeChecks(plan);
  Value hasIteration = builder.createCmp(
      loop.getUnsignedCmp() ? CmpIPredicate::ult : CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
  versionLoop(plan, builder, hasIteration, /*isEmptyOtherwise=*/true,
              needsChecks ? function_ref<Value()>(emitChecks) : nullptr,
              emitVectorLoop);
}
