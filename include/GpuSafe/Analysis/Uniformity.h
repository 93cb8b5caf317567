//===- Uniformity.h - Uniformity analysis ---------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Computes, for a value, the widest group of threads in which it is uniform:
// equal in all threads of the group that execute its definition together.
// Divergence starts at sources such as thread IDs, and propagates through data
// dependence, sync dependence and temporal divergence:
//
//     %tid = gpu.thread_id x                     // divergence source
//     %low = arith.cmpi ult, %tid, %n : index    // data dependent on %tid
//     cf.cond_br %low, ^loop(%c0 : index), ^exit(%c1 : index)
//   ^loop(%i: index):
//     %next = arith.addi %i, %c1 : index         // uniform inside the loop
//     %more = arith.cmpi ult, %next, %tid : index
//     cf.cond_br %more, ^loop(%next : index), ^exit(%next : index)
//   ^exit(%result: index):
//
// %result is divergent for two reasons. It is sync dependent on the first
// branch, and the use of %next on the exit edge is temporally divergent.
// docs/uniformity.md explains the algorithm.

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/Analysis/Uniformity/LatticeValue.h"
#include "GpuSafe/Models/Launch.h"

#include <memory>

namespace mlir::gpusafe {

class AcquireOrderingAnalysis;
class DependenceGraph;

/// Bit width of the lattice value that represents a branch's successor index.
constexpr unsigned successorIndexWidth = 32;

/// The result of a uniformity query.
struct Agreement {
  Uniformity level = Uniformity::Uniform;
  /// The divergence source that limits `level`. It is null if `level` is
  /// `Uniform`, or if the source is an unknown branch.
  Value source = nullptr;
};

/// Facts that a checker may assume and a transformation may not: a launch
/// configuration, freedom from data races, and freedom from overflow in index
/// arithmetic. Function parameters count as uniform, and
/// `UniformityLatticeValue::parameterMask` records those that a value uses.
struct UniformityAssumptions {
  /// The subgroup size must be set. If the block size is not, each row of the
  /// block is assumed to consist of whole subgroups.
  LaunchConfig launch;
  ThreadTables &tables;
  AcquireOrderingAnalysis &acquires;
  /// Treats every opaque value as uniform, so that the remaining divergence is
  /// certain. This is not sound.
  bool isOptimistic = false;
  /// Assumes only the block size, if it is set, and that a load from one
  /// address gives all lanes of a subgroup the same value.
  bool isStrict = false;
};

/// Answers uniformity queries on demand. Each query solves only the part of the
/// dependence graph that it needs, and the results are cached. They are valid
/// until the IR changes, except that ops without results or successors may be
/// added.
class UniformityAnalysis {
public:
  explicit UniformityAnalysis(Operation *root);
  explicit UniformityAnalysis(DeviceCallGraph &callGraph);
  UniformityAnalysis(DeviceCallGraph &callGraph,
                     const UniformityAssumptions &assumptions);
  ~UniformityAnalysis();

  /// Returns the uniformity of `value` at its definition.
  Agreement get(Value value) { return toAgreement(getState(value)); }
  /// Returns the uniformity of `use`, which temporal divergence may make lower
  /// than that of its value.
  Agreement get(OpOperand &use) {
    return toAgreement(getState(use.get(), use.getOwner()->getBlock()));
  }
  /// Returns the uniformity of the successor or region that threads take at
  /// `op`. For a call, it is that of the return that they take in the callee.
  Agreement getControl(Operation *op) {
    return toAgreement(getSuccessorIndexState(op));
  }
  /// Returns the uniformity of the edge, and the iteration, by which threads
  /// reach `block` from the last point where they were converged.
  Agreement getArrival(Block *block);

  /// Returns the lattice value of a use of `value` in `useBlock`, or of its
  /// definition if `useBlock` is null.
  UniformityLatticeValue getState(Value value, Block *useBlock = nullptr);
  /// Returns the lattice value of the index of the successor or region that
  /// threads take at `op`.
  UniformityLatticeValue getSuccessorIndexState(Operation *op);

  /// Returns the assumptions, with which the analysis must have been
  /// constructed.
  const UniformityAssumptions &getAssumptions() const;
  /// Returns whether a larger subgroup size might have made the result of an
  /// earlier query less uniform.
  bool dependsOnSubgroupSize() const;
  DeviceCallGraph &getCallGraph() { return callGraph; }

private:
  static Agreement toAgreement(const UniformityLatticeValue &state);

  std::unique_ptr<DeviceCallGraph> ownedCallGraph;
  DeviceCallGraph &callGraph;
  std::unique_ptr<DependenceGraph> graph;
};

/// Returns the bit width of `type` if it is an integer, index or pointer type
/// whose arithmetic the lattice tracks, and otherwise 0.
unsigned getTrackedBitWidth(Type type);

/// Returns the invariant mask that corresponds to `level`.
InvariantIdMask getInvariantMask(Uniformity level, unsigned subgroupSize);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_H
