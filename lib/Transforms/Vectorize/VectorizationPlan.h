//===- VectorizationPlan.h - Legality facts of one loop -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A plan holds an if-converted copy of an innermost loop, in which affine ops
// are arith ops, and classifies every value and access of that copy. The CPU
// and the GPU vectorizer generate their code from the same plan.
//
//   scf.for %i = %lower to %upper step %c1 iter_args(%sum = %init) {
//     %j = arith.addi %i, %c2          // add recurrence with step 1; hoisted
//     %x = memref.load %a[%j]          // unit-stride access; widened
//     %next = arith.addi %sum, %x      // reduction; widened
//     scf.yield %next
//   }

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORIZATIONPLAN_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORIZATIONPLAN_H

#include "GpuSafe/Models/Reductions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/IR/InstrTypes.h"

namespace mlir::gpusafe::vectorization {

constexpr unsigned maxVectorizationFactor = 64;

/// How a vector iteration computes its lanes.
enum class LaneStrategy {
  /// Each op becomes a vector op.
  Widen,
  /// Only unconditional unit-stride accesses do, and are in the plan. All other
  /// ops are copied for each lane, in order, so the body may contain any op.
  Replicate,
};

/// A memref.load or a memref.store in the loop.
struct MemoryAccess {
  MemRefType getType() const { return cast<MemRefType>(memref.getType()); }
  bool isStore() const { return bool(storedValue); }

  Operation *op;
  Value memref;
  SmallVector<Value, 2> indices;
  /// Null for a load.
  Value storedValue;
  /// If this is false, the access has unit stride.
  bool hasInvariantAddress = false;
};

/// An integer that increases by the same step in each iteration: `{start, +,
/// step}` in the notation of LLVM's scalar evolution.
struct AddRecurrence {
  /// The step modulo 2^64, or 0 if `dynamicStep` is set.
  uint64_t constantStep = 0;
  /// The step of an induction variable, if it is not a constant.
  Value dynamicStep = nullptr;
  /// Whether the value extends a narrower add recurrence, and is one itself
  /// only if that does not wrap.
  bool needsWrapCheck = false;
};

/// A value that outlives an iteration: a result of the loop, or the value that
/// a store leaves at a loop-invariant address.
struct RecurrenceDescriptor {
  enum Kind {
    /// Each iteration adds a loop-invariant step.
    Induction,
    /// Each lane has a partial result, and `combiner` merges them.
    Reduction,
    /// The result is `backedgeValue` of the last iteration in which
    /// `updateCondition` holds. This covers any-of, find-last, a last value,
    /// and a minimum or maximum by compare and select with its payloads.
    Selection,
    /// The result equals that of the recurrence `leaderIndex`.
    Copy,
  };

  /// The value from the previous iteration: an iter_arg or a load. It is null
  /// for a store that no load precedes.
  Value phi;
  Value backedgeValue;
  /// For a recurrence in memory, the index of the access that stores it.
  std::optional<unsigned> storeIndex = std::nullopt;

  Kind kind = Reduction;
  Combiner combiner = {};
  /// Whether a reduction applies `combiner` in every iteration.
  bool isUnconditional = true;
  /// Null stands for true.
  Value updateCondition = nullptr;
  /// The value that a selection takes, if that is one invariant or add
  /// recurrence. It is computed after the loop, and needs no vector.
  Value closedFormValue = nullptr;
  /// For the *key* of a minimum or maximum, the predicate under which a new
  /// value replaces the current one.
  std::optional<llvm::CmpInst::Predicate> keyPredicate = std::nullopt;
  /// For a payload, the index of its key. For a copy, that of the original.
  std::optional<unsigned> leaderIndex = std::nullopt;
};

struct VectorizationPlan {
  /// Inserts the copy before `originalLoop`, an innermost scf.for or
  /// affine.for. The destructor erases the copy. `failureReason` receives the
  /// text of each rejection.
  VectorizationPlan(Operation *originalLoop, unsigned indexWidth,
                    std::string &failureReason);
  VectorizationPlan(const VectorizationPlan &) = delete;
  ~VectorizationPlan();

  /// Fills in the plan, or rejects the loop. With `acrossThreads`, the plan is
  /// for the iterations of all threads of a group, so the induction variable
  /// has step 1. For such a plan, and for a replicated one, the caller checks
  /// the dependences between accesses.
  LogicalResult build(bool acrossThreads,
                      LaneStrategy laneStrategy = LaneStrategy::Widen);
  /// Records why the loop is not vectorized, and returns failure. In `reason`,
  /// "it" stands for the loop.
  LogicalResult reject(const Twine &reason) const;
  /// Makes the accesses of a replicated plan that fail `predicate` scalar.
  void filterAccesses(function_ref<bool(const MemoryAccess &)> predicate);
  /// Moves the computation of the bounds out of `scratchOp`, for use by the
  /// vector loop.
  void hoistBounds();

  scf::ForOp getLoop() const { return loop; }
  bool isInvariant(Value value) const { return !varyingValues.contains(value); }
  /// Returns whether `value` is a function of the iteration number alone.
  bool isClosedForm(Value value) const;
  bool isPredicated(Operation *op) const { return predicates.contains(op); }
  /// Returns the access of `op`, or null if it is not a load or a store.
  const MemoryAccess *getAccess(Operation *op) const;
  unsigned getBitWidth(Type type) const;
  unsigned getElementBitWidth(const MemoryAccess &access) const {
    return getBitWidth(access.getType().getElementType());
  }

  /// Returns the number of the widest unit-stride elements that fill the widest
  /// access of a GPU thread.
  unsigned getGPUVectorizationFactor() const;
  /// Returns the number of ops that a vector iteration runs for each lane.
  unsigned countLaneOps() const;
  /// Returns the first unit-stride access with the narrowest elements, or null.
  const MemoryAccess *getNarrowestAccess() const;

  /// Returns whether the vector loop carries each lane's value of `recurrence`.
  bool needsValueVector(const RecurrenceDescriptor &recurrence) const;
  /// Returns whether it carries a mask of the lanes that updated `recurrence`.
  bool needsAnyOfMask(const RecurrenceDescriptor &recurrence) const;
  /// Returns whether it carries the last iteration in which each lane updated
  /// `recurrence`.
  bool needsIterationVector(const RecurrenceDescriptor &recurrence) const;
  bool needsIterationVectors() const;

  void print(llvm::raw_ostream &os) const;

  Operation *originalLoop;
  unsigned indexWidth;
  std::string &failureReason;
  LaneStrategy strategy = LaneStrategy::Widen;
  /// Contains `loop` and the computation of its bounds.
  scf::ExecuteRegionOp scratchOp;
  /// The if-converted copy, to which all other members refer.
  scf::ForOp loop;
  /// A detached copy from before if-conversion: the fallback loop.
  OwningOpRef<scf::ForOp> scalarLoop;

  /// The condition under which each op of an scf.if executes.
  DenseMap<Operation *, Value> predicates;
  DenseSet<Value> varyingValues;
  /// The values that depend on the phi of a recurrence other than an induction.
  DenseSet<Value> recurrenceDependentValues;
  DenseMap<Value, AddRecurrence> addRecurrences;
  /// The invariants and add recurrences, which are computed before the loop.
  SmallVector<Operation *> hoistedOps;
  /// The ops of a vector iteration, in order.
  SmallVector<Operation *> widenedOps;
  SmallVector<MemoryAccess> accesses;
  DenseMap<Operation *, unsigned> accessIndices;
  /// The loop's results come first, in their order.
  SmallVector<RecurrenceDescriptor> recurrences;

  /// The extensions in addresses whose operands must not wrap.
  SmallVector<Operation *> wrapCheckedExtensions;
  /// Pairs of indices of accesses that may alias, each in program order.
  SmallVector<std::pair<unsigned, unsigned>> runtimeAliasChecks;

  /// The widest element that is accessed or carried, rounded up to a power of
  /// two. It determines the vectorization factor.
  unsigned widestStoredBits = 8;
  /// The widest element of any vector.
  unsigned widestBits = 8;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const VectorizationPlan &plan) {
  plan.print(os);
  return os;
}

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORIZATIONPLAN_H
