//===- LoopWidener.cpp - Generates vector iterations from a plan ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LoopWidener.h"
#include "../Utils/IntegerDivision.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "LoopLegality.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

LoopWidener::LoopWidener(const VectorizationPlan &plan, VectorBuilder &builder,
                         unsigned vectorizationFactor, Value lowerBound)
    : plan(plan), builder(builder), vectorizationFactor(vectorizationFactor) {
  assert(vectorizationFactor >= 2 &&
         vectorizationFactor <= maxVectorizationFactor &&
         "the dependence analysis does not cover this vectorization factor");
  scf::ForOp loop = plan.loop;
  firstIterationValues.map(loop.getInductionVar(), lowerBound);
  firstIterationValues.map(loop.getRegionIterArgs(), loop.getInitArgs());
  for (Operation *op : plan.hoistedOps) {
    Operation *clone = builder.clone(*op, firstIterationValues);
    // The flags hold only in the iterations that execute the op, which need not
    // include the first.
    if (!plan.isInvariant(op->getResult(0)))
      dropPoisonAndFastMathFlags(clone);
  }
}

SmallVector<Value>
LoopWidener::getFirstIterationValues(ValueRange values) const {
  return llvm::map_to_vector(
      values, [&](Value value) { return getFirstIterationValue(value); });
}

Value LoopWidener::emitStartAddress(const MemoryAccess &access) {
  return builder.createElementAddress(getFirstIterationValue(access.memref),
                                      getFirstIterationValues(access.indices),
                                      getElementBytes(access));
}

Value LoopWidener::emitInitialValueVector(
    const RecurrenceDescriptor &recurrence, Value startValue) {
  VectorType type = getVectorType(recurrence.backedgeValue.getType());
  // Such a reduction combines `startValue` once, after the loop.
  if (recurrence.kind == RecurrenceDescriptor::Reduction &&
      !recurrence.combiner.isIdempotent())
    return recurrence.combiner.createIdentity(builder, builder.getLoc(), type);
  if (startValue)
    return builder.createSplat(startValue, vectorizationFactor);
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

VectorState LoopWidener::emitInitialState() {
  assert(stateIndices.empty() && "the initial state was already emitted");
  for (const MemoryAccess &access : plan.accesses) {
    if (access.hasInvariantAddress && !access.isStore())
      builder.clone(*access.op, firstIterationValues);
    if (hasDynamicStride(access))
      unitStrideViews[access.memref] =
          builder.createUnitStrideView(getFirstIterationValue(access.memref));
  }

  VectorState state;
  for (const RecurrenceDescriptor &recurrence : plan.recurrences) {
    Value startValue =
        recurrence.phi ? getFirstIterationValue(recurrence.phi) : nullptr;
    startValues.push_back(startValue);
    StateIndices &indices = stateIndices.emplace_back();
    indices.valueIndex = state.size();
    if (plan.needsValueVector(recurrence))
      state.push_back(emitInitialValueVector(recurrence, startValue));
    indices.trackerIndex = state.size();
    if (plan.needsAnyOfMask(recurrence))
      state.push_back(
          builder.createConstant(getVectorType(builder.getI1Type()), 0));
    else if (plan.needsIterationVector(recurrence))
      state.push_back(
          builder.createConstant(getVectorType(getIterationType()), 0));
  }
  return state;
}

/// Emits `value`, an invariant or an add recurrence, in scalar iteration
/// `iterationIndex`.
Value LoopWidener::emitValueAtIteration(Value value, Value iterationIndex) {
  if (plan.isInvariant(value))
    return getFirstIterationValue(value);
  const AddRecurrence &addRecurrence = plan.addRecurrences.at(value);
  Value count = builder.createIntCast(iterationIndex, value.getType());
  Value increase = addRecurrence.dynamicStep
                       ? builder.createMul(count, addRecurrence.dynamicStep)
                       : builder.createMul(count, addRecurrence.constantStep);
  return builder.createAdd(getFirstIterationValue(value), increase);
}

/// Returns the vector of `value`, which is already widened or is an invariant
/// or an add recurrence.
Value LoopWidener::getOrCreateVector(Value value,
                                     const VectorIteration &iteration) {
  if (Value vector = vectorValues.lookup(value))
    return vector;
  Value vector = builder.createSplat(
      emitValueAtIteration(value, iteration.baseIndex), vectorizationFactor);
  if (!plan.isInvariant(value)) {
    const AddRecurrence &addRecurrence = plan.addRecurrences.at(value);
    Value dynamicStep = addRecurrence.dynamicStep;
    uint64_t stride = dynamicStep ? 1 : addRecurrence.constantStep;
    Value laneOffsets = builder.createStepVector(
        vector.getType(), iteration.offset * stride, stride);
    if (dynamicStep)
      laneOffsets = builder.createMul(
          laneOffsets, builder.createSplat(dynamicStep, vectorizationFactor));
    vector = builder.createAdd(vector, laneOffsets);
  }
  vectorValues[value] = vector;
  return vector;
}

/// Emits the mask of the lanes that execute `op`. Null stands for all lanes.
Value LoopWidener::emitActiveMask(Operation *op,
                                  const VectorIteration &iteration) {
  Value predicate = plan.predicates.lookup(op);
  if (!predicate)
    return iteration.mask;
  return builder.createLogicalAnd(iteration.mask,
                                  getOrCreateVector(predicate, iteration));
}

void LoopWidener::widenAccess(const MemoryAccess &access,
                              const VectorIteration &iteration) {
  Operation *op = access.op;
  if (access.hasInvariantAddress) {
    assert(!access.isStore() && "an invariant store is emitted after the loop");
    // The load of a recurrence in memory already has its vector in the state.
    Value loaded = op->getResult(0);
    if (!vectorValues.contains(loaded))
      vectorValues[loaded] = builder.createSplat(getFirstIterationValue(loaded),
                                                 vectorizationFactor);
    return;
  }

  Value memref = unitStrideViews.lookup_or(
      access.memref, getFirstIterationValue(access.memref));
  SmallVector<Value> indices = getFirstIterationValues(access.indices);
  indices.back() = builder.createAdd(
      emitValueAtIteration(access.indices.back(), iteration.baseIndex),
      iteration.offset);
  bool loadsAllLanes =
      !access.isStore() && iteration.overlapsPrevious && !plan.isPredicated(op);
  Value mask = loadsAllLanes ? nullptr : emitActiveMask(op, iteration);
  llvm::MaybeAlign alignment;
  if (iteration.isAligned)
    alignment =
        llvm::Align(uint64_t(vectorizationFactor) * getElementBytes(access));
  if (access.isStore()) {
    Value stored = getOrCreateVector(access.storedValue, iteration);
    if (mask)
      vector::MaskedStoreOp::create(builder, memref, indices, mask, stored);
    else
      vector::StoreOp::create(builder, stored, memref, indices,
                              /*nontemporal=*/false, alignment);
    return;
  }

  VectorType type = getVectorType(access.getType().getElementType());
  if (!mask) {
    vectorValues[op->getResult(0)] =
        vector::LoadOp::create(builder, type, memref, indices,
                               /*nontemporal=*/false, alignment);
    return;
  }
  Value passThrough =
      arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  Value loaded = vector::MaskedLoadOp::create(builder, type, memref, indices,
                                              mask, passThrough, alignment);
  // Without the freeze, LLVM 22 merges the load with a select on the same mask,
  // and so moves it past any store between the two.
  vectorValues[op->getResult(0)] = builder.createFreeze(loaded);
}

void LoopWidener::widenOp(Operation *op, const VectorIteration &iteration) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(getOrCreateVector(operand, iteration));
  if (isTrappingDivision(op))
    operands[1] =
        builder.createSafeDivisor(emitActiveMask(op, iteration), operands[1]);

  Operation *vectorOp = builder.createElementwiseOp(op, operands);
  for (auto [scalar, vector] :
       llvm::zip_equal(op->getResults(), vectorOp->getResults()))
    vectorValues[scalar] = vector;
  // A lane's partial sum may overflow where the scalar sum does not.
  if (plan.recurrenceDependentValues.contains(op->getResult(0)) &&
      isa<arith::ArithIntegerOverflowFlagsInterface>(op))
    dropPoisonAndFastMathFlags(vectorOp);
}

/// Returns the any-of mask or the iteration vector `tracker` after `iteration`.
Value LoopWidener::emitTrackerUpdate(const RecurrenceDescriptor &recurrence,
                                     Value tracker,
                                     const VectorIteration &iteration) {
  Value isUpdated;
  if (recurrence.updateCondition) {
    isUpdated = getOrCreateVector(recurrence.updateCondition, iteration);
    // In the scalar loop, a later iteration may overwrite the result of a
    // poison condition.
    if (!recurrence.keyPredicate)
      isUpdated = builder.createFreeze(isUpdated);
  }
  if (plan.needsAnyOfMask(recurrence))
    return arith::OrIOp::create(builder, tracker, isUpdated);

  Value base = builder.createSplat(
      builder.createIntCast(iteration.baseIndex, getIterationType()),
      vectorizationFactor);
  Value current = builder.createAdd(
      base, builder.createStepVector(base.getType(), iteration.offset + 1));
  return isUpdated ? builder.createSelect(isUpdated, current, tracker)
                   : current;
}

VectorState LoopWidener::emitIteration(const VectorIteration &iteration,
                                       ValueRange state) {
  vectorValues.clear();
  for (auto [recurrence, indices] :
       llvm::zip_equal(plan.recurrences, stateIndices))
    if (recurrence.phi && plan.needsValueVector(recurrence))
      vectorValues[recurrence.phi] = state[indices.valueIndex];

  Location loopLoc = builder.getLoc();
  for (Operation *op : plan.widenedOps) {
    builder.setLoc(op->getLoc());
    if (const MemoryAccess *access = plan.getAccess(op))
      widenAccess(*access, iteration);
    else
      widenOp(op, iteration);
  }
  builder.setLoc(loopLoc);

  VectorState newState = state;
  for (auto [recurrence, indices] :
       llvm::zip_equal(plan.recurrences, stateIndices)) {
    if (plan.needsValueVector(recurrence))
      newState[indices.valueIndex] =
          getOrCreateVector(recurrence.backedgeValue, iteration);
    if (plan.needsAnyOfMask(recurrence) ||
        plan.needsIterationVector(recurrence))
      newState[indices.trackerIndex] =
          emitTrackerUpdate(recurrence, state[indices.trackerIndex], iteration);
  }
  return newState;
}

VectorState LoopWidener::emitLatchSelects(Value mask, ValueRange newState,
                                          ValueRange oldState) {
  assert(mask && "an unmasked iteration needs no latch select");
  VectorState state;
  for (auto [newVector, oldVector] : llvm::zip_equal(newState, oldState))
    state.push_back(builder.createSelect(mask, newVector, oldVector));
  return state;
}
