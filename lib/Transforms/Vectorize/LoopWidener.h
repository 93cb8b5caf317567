//===- LoopWidener.h - Generates vector iterations from a plan ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The widener emits the parts of a vector loop that a CPU and a GPU share: the
// run-time checks, one vector iteration, and the final reductions. Its clients
// build the loops around them. For `sum += a[i]`, a masked iteration is:
//
//   %x = vector.maskedload %a[%i], %mask, %zeros
//   %next = arith.addi %sums, %x
//   %kept = arith.select %mask, %next, %sums       // the latch select

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPWIDENER_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPWIDENER_H

#include "VectorBuilder.h"
#include "VectorizationPlan.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::gpusafe::vectorization {

/// The vectors that a vector loop carries for the recurrences of a plan.
using VectorState = SmallVector<Value>;

/// One execution of the widened body, with a scalar iteration in each lane.
struct VectorIteration {
  /// Lane 0 runs scalar iteration `baseIndex + offset`, counted from 0.
  Value baseIndex;
  uint64_t offset = 0;
  /// The active lanes. Null stands for all lanes.
  Value mask = nullptr;
  /// Whether the inactive lanes repeat earlier iterations, and so may load.
  bool overlapsPrevious = false;
  /// Whether each access is aligned to the size of its vector.
  bool isAligned = false;
};

/// All methods emit at the builder's insertion point, which must execute only
/// if the loop has at least one iteration.
class LoopWidener {
public:
  /// Emits the hoisted ops for the induction value `lowerBound`.
  LoopWidener(const VectorizationPlan &plan, VectorBuilder &builder,
              unsigned vectorizationFactor, Value lowerBound);

  /// Returns whether `emitRuntimeChecks` has anything to check for `plan`.
  static bool needsRuntimeChecks(const VectorizationPlan &plan);
  /// Emits the condition under which the vector loop is correct for the i64
  /// `tripCount`. Null stands for true.
  Value emitRuntimeChecks(Value tripCount);
  /// Emits the number of iterations before the address of the narrowest access
  /// is a multiple of `elementAlignment` elements.
  Value emitPeelCount(unsigned elementAlignment);
  /// Emits whether each unit-stride access is aligned to the size of its vector
  /// in iteration `iterationIndex`.
  Value emitAlignmentChecks(Value iterationIndex);
  /// Emits the address of `access` in the first iteration.
  Value emitStartAddress(const MemoryAccess &access);
  unsigned getElementBytes(const MemoryAccess &access) const {
    return plan.getElementBitWidth(access) / 8;
  }
  /// Returns the copy of an invariant, or the start of an add recurrence.
  Value getFirstIterationValue(Value value) const {
    return firstIterationValues.lookupOrDefault(value);
  }

  /// Emits the state before the first iteration. Several interleaved parts may
  /// start from it. Call this once, before `emitIteration`.
  VectorState emitInitialState();
  /// Emits `iteration`, and returns the new state. Its inactive lanes are
  /// unspecified until `emitLatchSelects`.
  VectorState emitIteration(const VectorIteration &iteration, ValueRange state);
  /// Takes the lanes in `mask` from `newState` and the others from `oldState`.
  VectorState emitLatchSelects(Value mask, ValueRange newState,
                               ValueRange oldState);
  VectorState emitMaskedIteration(const VectorIteration &iteration,
                                  ValueRange state) {
    return emitLatchSelects(iteration.mask, emitIteration(iteration, state),
                            state);
  }
  /// Reduces the lanes of all `states`, emits the stores to invariant
  /// addresses, and returns the results of the loop.
  SmallVector<Value> emitLiveOuts(ArrayRef<VectorState> states,
                                  Value tripCount);

  /// Emits the source's body for one iteration, and returns what it yields.
  SmallVector<Value> emitScalarIteration(Value iterationIndex,
                                         ValueRange iterArgs);
  /// Emits an aligned vector iteration of a replicated plan at each of
  /// `baseIndices`, and returns what the last lane yields.
  SmallVector<Value> emitReplicatedIterations(ArrayRef<Value> baseIndices,
                                              ValueRange iterArgs);

private:
  /// The positions of a recurrence's vectors in a state. The tracker is an
  /// any-of mask or an iteration vector. A lane of the latter holds 1 plus the
  /// iteration of its last update, or 0 if it had none.
  struct StateIndices {
    unsigned valueIndex = 0;
    unsigned trackerIndex = 0;
  };

  SmallVector<Value> getFirstIterationValues(ValueRange values) const;
  VectorType getVectorType(Type elementType) const {
    return VectorType::get(vectorizationFactor, elementType);
  }
  /// Returns the element type of an iteration vector.
  Type getIterationType() const {
    return builder.getIntegerType(plan.widestStoredBits);
  }

  Value emitWrapCheck(Operation *extension, Value tripCount);
  Value emitAliasCheck(const MemoryAccess &earlier, const MemoryAccess &later,
                       Value tripCount);

  Value emitInitialValueVector(const RecurrenceDescriptor &recurrence,
                               Value startValue);
  Value emitValueAtIteration(Value value, Value iterationIndex);
  Value getOrCreateVector(Value value, const VectorIteration &iteration);
  Value emitActiveMask(Operation *op, const VectorIteration &iteration);
  void widenAccess(const MemoryAccess &access,
                   const VectorIteration &iteration);
  void widenOp(Operation *op, const VectorIteration &iteration);
  Value emitTrackerUpdate(const RecurrenceDescriptor &recurrence, Value tracker,
                          const VectorIteration &iteration);

  Value emitReduction(const Combiner &combiner, SmallVector<Value> parts,
                      Value startValue = nullptr);
  Value emitReductionResult(unsigned index, ArrayRef<VectorState> states);
  Value emitSelectedIteration(unsigned index, ArrayRef<VectorState> states);
  Value emitSelectedLaneValue(unsigned index, ArrayRef<VectorState> states,
                              Value selectedIteration);
  Value emitSelectionResult(unsigned index, ArrayRef<VectorState> states,
                            Value tripCount);

  const VectorizationPlan &plan;
  VectorBuilder &builder;
  unsigned vectorizationFactor;
  /// The invariants, and the add recurrences in the first iteration.
  IRMapping firstIterationValues;
  /// The vector of each scalar value in the current vector iteration.
  DenseMap<Value, Value> vectorValues;
  /// For a memref with a dynamic innermost stride, a view with stride 1.
  DenseMap<Value, Value> unitStrideViews;
  /// These two are indexed like `plan.recurrences`.
  SmallVector<StateIndices> stateIndices;
  SmallVector<Value> startValues;
  /// The results of `emitSelectedIteration`, which payloads share with keys.
  DenseMap<unsigned, Value> selectedIterations;
};

/// Returns whether `access` has unit stride only if a run-time check passes.
bool hasDynamicStride(const MemoryAccess &access);

/// Replaces the uses of `plan.originalLoop` with the results of
///
///   if (precondition && emitChecks()) emitVectorLoop() else scalar loop
///
/// `emitChecks` may be null. If it is, and `isEmptyOtherwise` states that the
/// loop has no iteration where `precondition` fails, no scalar loop is emitted.
void versionLoop(const VectorizationPlan &plan, VectorBuilder &builder,
                 Value precondition, bool isEmptyOtherwise,
                 function_ref<Value()> emitChecks,
                 VectorBuilder::RegionBuilderFn emitVectorLoop);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPWIDENER_H
