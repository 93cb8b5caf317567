//===- LiveOuts.cpp - From vector states to the loop's results ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A reduction ends in a vector.reduction of its lanes. A selection first finds
// the iteration whose value the scalar loop would keep, and then recomputes
// that value or extracts it from the lane that ran the iteration.
//
// For example, a sum with two interleaved accumulators ends in:
//
//   %lanes = arith.addi %sum0, %sum1 : vector<8xi32>
//   %result = vector.reduction <add>, %lanes, %start : vector<8xi32> into i32

#include "GpuSafe/Models/ScalarOp.h"
#include "LoopWidener.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;
using llvm::CmpInst;
using vector::CombiningKind;

/// Returns the vector at `stateIndex` of each of `states`.
static SmallVector<Value> getStateElements(ArrayRef<VectorState> states,
                                           unsigned stateIndex) {
  return llvm::map_to_vector(
      states, [&](const VectorState &state) { return state[stateIndex]; });
}

/// Combines all lanes of all `parts`, and `startValue` if it is not null.
Value LoopWidener::emitReduction(const Combiner &combiner,
                                 SmallVector<Value> parts, Value startValue) {
  // `parts` serves as a queue, which gives a balanced tree.
  for (size_t i = 0; i + 1 < parts.size(); i += 2)
    parts.push_back(combiner.createCombineOp(builder, builder.getLoc(),
                                             parts[i], parts[i + 1]));
  return vector::ReductionOp::create(builder, combiner.kind, parts.back(),
                                     startValue,
                                     toArithFlags(combiner.fastMath));
}

Value LoopWidener::emitReductionResult(unsigned index,
                                       ArrayRef<VectorState> states) {
  const RecurrenceDescriptor &recurrence = plan.recurrences[index];
  Combiner combiner = recurrence.combiner;
  // The flags do not constrain a start value that no iteration combines.
  if (!recurrence.isUnconditional) {
    combiner.fastMath.setNoNaNs(false);
    combiner.fastMath.setNoInfs(false);
    combiner.fastMath.setNoSignedZeros(false);
  }
  return emitReduction(combiner,
                       getStateElements(states, stateIndices[index].valueIndex),
                       combiner.isIdempotent() ? nullptr : startValues[index]);
}

/// Emits 1 plus the iteration whose value the selection `index` keeps, or 0 if
/// no iteration updates it.
Value LoopWidener::emitSelectedIteration(unsigned index,
                                         ArrayRef<VectorState> states) {
  const RecurrenceDescriptor &recurrence = plan.recurrences[index];
  SmallVector<Value> iterations =
      getStateElements(states, stateIndices[index].trackerIndex);
  if (!recurrence.keyPredicate)
    return emitReduction({CombiningKind::MAXUI, {}}, iterations);

  // A lane without an update holds the start key, which is no better than any
  // other. If that key is NaN, no lane has an update, and `bestKey` is unused.
  CmpInst::Predicate predicate = *recurrence.keyPredicate;
  SmallVector<Value> keys =
      getStateElements(states, stateIndices[index].valueIndex);
  Combiner minMax = *Combiner::fromPredicate(predicate);
  bool isFloat = CmpInst::isFPPredicate(predicate);
  minMax.fastMath.setNoNaNs(isFloat);
  Value bestKey = emitReduction(minMax, keys);
  if (isFloat)
    bestKey = builder.createFreeze(bestKey);
  bestKey = builder.createSplat(bestKey, vectorizationFactor);

  // Of equal keys, a strict predicate keeps the first and another the last. The
  // bias makes 0, which means no update, the largest value for the minimum.
  bool isStrict = CmpInst::isStrictPredicate(predicate);
  uint64_t bias = isStrict ? -1 : 0;
  for (auto [iteration, key] : llvm::zip_equal(iterations, keys)) {
    Value isBest =
        isFloat ? arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, key,
                                        bestKey)
                : builder.createCmp(CmpIPredicate::eq, key, bestKey);
    Value biased = builder.createAdd(iteration, bias);
    iteration = builder.createSelect(
        isBest, biased, builder.createConstantLike(iteration, bias));
  }
  CombiningKind kind = isStrict ? CombiningKind::MINUI : CombiningKind::MAXUI;
  return builder.createAdd(emitReduction({kind, {}}, iterations), -bias);
}

/// Emits the value of the selection `index` in the lane whose iteration vector
/// holds `selectedIteration`. Only one lane does, so an `or` extracts its bits.
Value LoopWidener::emitSelectedLaneValue(unsigned index,
                                         ArrayRef<VectorState> states,
                                         Value selectedIteration) {
  const RecurrenceDescriptor &recurrence = plan.recurrences[index];
  unsigned trackerIndex =
      stateIndices[recurrence.leaderIndex.value_or(index)].trackerIndex;
  Type type = recurrence.backedgeValue.getType();
  Type integerType =
      type.isIndex() ? type : builder.getIntegerType(plan.getBitWidth(type));
  Combiner bitwiseOr = {CombiningKind::OR, {}};

  SmallVector<Value> parts =
      getStateElements(states, stateIndices[index].valueIndex);
  Value expected = builder.createSplat(selectedIteration, vectorizationFactor);
  for (auto [part, state] : llvm::zip_equal(parts, states)) {
    if (integerType != type)
      part =
          arith::BitcastOp::create(builder, getVectorType(integerType), part);
    Value isSelected =
        builder.createCmp(CmpIPredicate::eq, state[trackerIndex], expected);
    part = bitwiseOr.createMaskedOperand(builder, builder.getLoc(), isSelected,
                                         part);
  }
  Value bits = emitReduction(bitwiseOr, parts);
  if (integerType == type)
    return bits;
  return arith::BitcastOp::create(builder, type, bits);
}

Value LoopWidener::emitSelectionResult(unsigned index,
                                       ArrayRef<VectorState> states,
                                       Value tripCount) {
  const RecurrenceDescriptor &recurrence = plan.recurrences[index];
  Value closedForm = recurrence.closedFormValue;
  if (plan.needsAnyOfMask(recurrence)) {
    Value isAnyUpdated = emitReduction(
        {CombiningKind::OR, {}},
        getStateElements(states, stateIndices[index].trackerIndex));
    return builder.createSelect(
        isAnyUpdated, getFirstIterationValue(closedForm), startValues[index]);
  }
  unsigned leaderIndex = recurrence.leaderIndex.value_or(index);
  const RecurrenceDescriptor &leader = plan.recurrences[leaderIndex];
  if (!plan.needsIterationVector(leader)) {
    assert(closedForm && "only a closed form needs no iteration vector");
    return emitValueAtIteration(closedForm, builder.createAdd(tripCount, -1));
  }

  Value &selected = selectedIterations[leaderIndex];
  if (!selected)
    selected = emitSelectedIteration(leaderIndex, states);
  Value result =
      closedForm
          ? emitValueAtIteration(closedForm, builder.createAdd(selected, -1))
          : emitSelectedLaneValue(index, states, selected);
  if (!leader.updateCondition)
    return result;
  Value isUpdated = builder.createCmp(CmpIPredicate::ne, selected, 0);
  return builder.createSelect(isUpdated, result, startValues[index]);
}

SmallVector<Value> LoopWidener::emitLiveOuts(ArrayRef<VectorState> states,
                                             Value tripCount) {
  SmallVector<Value> results(plan.recurrences.size());
  for (auto [index, recurrence] : llvm::enumerate(plan.recurrences)) {
    if (recurrence.kind == RecurrenceDescriptor::Induction)
      results[index] = emitValueAtIteration(recurrence.phi, tripCount);
    else if (recurrence.kind == RecurrenceDescriptor::Selection)
      results[index] = emitSelectionResult(index, states, tripCount);
    else if (recurrence.kind == RecurrenceDescriptor::Reduction)
      results[index] = emitReductionResult(index, states);
  }
  for (auto [result, recurrence] : llvm::zip_equal(results, plan.recurrences)) {
    if (recurrence.kind == RecurrenceDescriptor::Copy)
      result = results[*recurrence.leaderIndex];
    assert(result && "a recurrence has no final value");
    if (!recurrence.storeIndex)
      continue;
    const MemoryAccess &store = plan.accesses[*recurrence.storeIndex];
    memref::StoreOp::create(builder, store.op->getLoc(), result,
                            getFirstIterationValue(store.memref),
                            getFirstIterationValues(store.indices));
  }
  results.truncate(plan.originalLoop->getNumResults());
  return results;
}
