//===- CollectiveReachability.h - Reachability of collectives -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An interprocedural backward dataflow analysis. It computes, for each program
// point, the widest scope among the collectives that may execute after it:
//
//   func.call @helper() : () -> ()               // after: workgroup
//   gpu.barrier
//   scf.if %p {                                  // within: subgroup
//     %sum = gpu.subgroup_reduce add %x : (f32) -> f32
//   }                                            // after: none
//
// Threads need to reconverge only at the joins from which one is reachable.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_COLLECTIVEREACHABILITY_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_COLLECTIVEREACHABILITY_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/IR/LaneBehavior.h"

namespace mlir::gpusafe {

class CollectiveReachability {
public:
  /// The widest scope among some collectives, or nothing if there are none.
  using WidestScope = std::optional<Scope>;

  /// With `trustDeclarations`, a call to an `llvm.func` declaration that lacks
  /// the `convergent` attribute is not a collective.
  explicit CollectiveReachability(DeviceCallGraph &callGraph,
                                  bool trustDeclarations = false);

  /// Returns the function definitions and the launches that execute on the
  /// device.
  ArrayRef<Operation *> getDeviceFunctions() const {
    return deviceFunctions.getArrayRef();
  }
  /// Returns the collective that `op` is. A call to a function that contains
  /// collectives is one with the participation `active`.
  std::optional<Collective> getCollective(Operation *op) const;
  /// Returns the widest scope among `op`, its nested ops and their callees.
  WidestScope getScopeWithin(Operation *op) const {
    return scopeWithin.lookup(op);
  }
  /// Returns the widest scope that is reachable from the start of `block`,
  /// including after the function returns to any caller.
  WidestScope getScopeReachableFrom(Block *block) const {
    return scopeFrom.lookup(block);
  }
  /// Returns the widest scope that is reachable after `op`, which must be a
  /// call or have regions.
  WidestScope getScopeReachableAfter(Operation *op) const {
    return scopeAfter.lookup(op);
  }

private:
  void recordCollective(Operation *op, Scope scope);
  void propagateBackward(Region &region, WidestScope afterRegion);

  DeviceCallGraph &callGraph;
  llvm::SetVector<Operation *> deviceFunctions, pendingFunctions;
  DenseMap<Operation *, Collective> directCollectives;
  DenseMap<Operation *, WidestScope> scopeWithin, scopeAfter;
  DenseMap<Block *, WidestScope> scopeFrom;
};

/// Returns the ballot or match op whose result, or its population count, is
/// `value`, if `value == expected` means that all `subgroupSize` lanes voted.
/// That comparison is uniform in a subgroup. Returns null otherwise.
Operation *matchUnanimousVote(DeviceCallGraph &callGraph, Value value,
                              uint64_t expected, unsigned subgroupSize);
/// Returns the vote if `comparison` is such a comparison for equality with a
/// constant, and otherwise null.
Operation *matchUnanimousVote(DeviceCallGraph &callGraph, Value comparison,
                              unsigned subgroupSize);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_COLLECTIVEREACHABILITY_H
