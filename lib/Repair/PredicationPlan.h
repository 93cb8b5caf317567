//===- PredicationPlan.h - What inactive threads execute ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *root* is an outermost divergent branch or loop around a collective. After
// predication, all threads that reach a root execute its regions. A thread is
// *active* at an op if it executes that op in the source, and else *inactive*.
// An inactive thread executes only what the plan lists:
//
//   scf.if %c {                                    // root
//     %i = arith.addi %thread, %c1                 // speculated for the store
//     %v = memref.load %x[%thread]                 // active threads only
//     memref.store %v, %shared[%i]                 // identity store
//     %s = gpu.subgroup_reduce add %v uniform      // operand replaced by 0
//     ...                                          // a reduction of %shared
//   }

#ifndef GPUSAFE_LIB_REPAIR_PREDICATIONPLAN_H
#define GPUSAFE_LIB_REPAIR_PREDICATIONPLAN_H

#include "GpuSafe/Analysis/ControlFlow/StructuredValueFlow.h"
#include "GpuSafe/Analysis/Symbolic/TwoThreadEncoder.h"
#include "GpuSafe/Models/Reductions.h"
#include "RepairContext.h"

namespace mlir::gpusafe::repairing {

using ThreadInstance = TwoThreadEncoder::ThreadInstance;

/// The range [start, start + extent) that an access covers in one dimension.
struct Subscript {
  LinearExpr<Value> start;
  int64_t extent = 1;
};

/// A store that inactive threads also execute, with the identity of `combiner`.
struct IdentityStore {
  Combiner combiner;
  /// For an llvm.store, the range of bytes within its buffer.
  Subscript byteRange;
  /// For an llvm.store, the size of its buffer in bytes. It is unset for the
  /// dynamic workgroup memory of NVIDIA, whose size is in a register.
  std::optional<int64_t> bufferSize;
};

struct PredicationPlan {
  explicit PredicationPlan(Operation *function) : function(function) {}

  /// Prints the role of each op of `function` that has one, in program order.
  void print(llvm::raw_ostream &os) const;

  Operation *function;
  /// From the checker: the collectives that some threads skip.
  llvm::SetVector<Operation *> collectives;
  /// From the checker: the branches and loops that make threads skip them.
  DenseSet<Operation *> divergentBranches;

  SmallVector<Operation *> roots;
  /// The ancestors of `collectives` up to the roots, each with the widest scope
  /// of a collective in it.
  DenseMap<Operation *, Scope> enclosingOps;
  /// The ops that inactive threads also execute: the collectives, speculatable
  /// ops, and the scf.if ops that yield their operands.
  DenseSet<Operation *> unpredicatedOps;
  /// The loops whose trip count is uniform and computable in inactive threads.
  DenseSet<Operation *> uniformLoops;
  /// The operands that inactive threads replace with the identity of the
  /// combiner, or with zero if there is no combiner.
  DenseMap<OpOperand *, std::optional<Combiner>> inactiveLaneOperands;
  DenseMap<Operation *, IdentityStore> identityStores;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const PredicationPlan &plan) {
  plan.print(os);
  return os;
}

/// Completes a plan that has its `collectives` and `divergentBranches`. It does
/// not change the IR.
class PredicationPlanner {
public:
  /// `provenUniformity` has no assumptions, and decides what is safe to
  /// execute. `assumedUniformity` has those of the checker, and decides what
  /// the source means. `subgroupSize` is 0 if it is unknown.
  PredicationPlanner(FunctionContext &function, PredicationPlan &plan,
                     UniformityAnalysis &provenUniformity,
                     UniformityAnalysis &assumedUniformity,
                     unsigned subgroupSize);
  LogicalResult run();

  /// Returns the outermost divergent branch or loop around `op`, or null.
  Operation *getRoot(Operation *op) const;
  /// Returns a necessary condition for `inactive` to be inactive at `op`.
  /// `active`, if not null, is a thread that is active there.
  Formula getInactiveCondition(TwoThreadEncoder &encoder, Operation *op,
                               ThreadInstance &inactive,
                               ThreadInstance *active) const;
  /// Returns whether the branch or loop `op` only compares an index with a
  /// bound, so that a thread becomes inactive when it has no element left.
  bool isBoundsCheck(Operation *op) const;
  /// Plans for inactive threads to compute `values`, which are used within
  /// `root`. Fails without changing the plan if that is not safe.
  LogicalResult speculate(ValueRange values, Operation *root);
  LaneOpInfo getLaneOpInfo(Operation *op) const {
    return assumedUniformity.getCallGraph().getLaneOpInfo(op).value_or(
        LaneOpInfo());
  }

  FunctionContext &function;
  PredicationPlan &plan;
  UniformityAnalysis &provenUniformity, &assumedUniformity;
  unsigned subgroupSize;
  MergeMap merges;

private:
  LogicalResult findRoots();
  LogicalResult checkAlternativeCollectives(ArrayRef<Operation *> collectives);
  void findPartiallyPoisonValues();
  bool isSafeToSpeculate(Operation *op) const;
  void planLoop(Operation *loop, Scope scope);

  /// The values that structurization made poison in some threads.
  DenseSet<Value> partiallyPoisonValues;
  DenseSet<Value> speculatedValues;
};

/// Returns the regions of `op` in their execution order after predication.
SmallVector<Region *, 2> getRegionsInExecutionOrder(const PredicationPlan &plan,
                                                    Operation *op);

/// The operator of a reduction or a vote, and the operand that it reduces.
struct CollectiveReduction {
  Combiner combiner;
  OpOperand *operand;
};
std::optional<CollectiveReduction>
matchCollectiveReduction(const PredicationPlanner &planner, Operation *op);

/// Returns the operand whose value `shuffle` exchanges.
OpOperand &getShuffledOperand(Operation *shuffle);

/// Plans the operands that inactive threads pass to the collective `op`.
LogicalResult planCollectiveOperands(PredicationPlanner &planner,
                                     Operation *op);

/// Returns the operator if the only use of the shuffle `op` combines its result
/// with its input.
std::optional<Combiner> getShuffleCombiner(const PredicationPlanner &planner,
                                           Operation *op);

/// Fails if an active thread may read an inactive lane through one of
/// `shuffles`, unless that lane can be planned to contribute an identity.
LogicalResult planShuffles(PredicationPlanner &planner,
                           ArrayRef<Operation *> shuffles);

/// Fails if a thread may read an element of workgroup memory that only an
/// inactive thread would write, unless an identity store can be planned for it.
LogicalResult planWorkgroupMemory(PredicationPlanner &planner);

/// Rewrites `function` as `plan` describes.
LogicalResult applyPredication(FunctionContext &function,
                               const PredicationPlan &plan);

} // namespace mlir::gpusafe::repairing

#endif // GPUSAFE_LIB_REPAIR_PREDICATIONPLAN_H
