//===- DivergenceCandidate.h - Sites and their conditions -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_DIVERGENCECANDIDATE_H
#define GPUSAFE_LIB_CHECK_DIVERGENCECANDIDATE_H

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"
#include "GpuSafe/Analysis/Uniformity.h"

namespace mlir::gpusafe {

/// Returns the `gpusafe.convergent` whose only op is `op`, or else `op`.
Operation *getWrapperOrSelf(Operation *op);

/// A linked list of calls, outermost first.
struct CallChain {
  Operation *call;
  const CallChain *inner;
};

/// A collective, and the calls through which a function reaches it.
struct CollectiveSite {
  enum Kind : uint8_t {
    /// All threads of the scope participate.
    FullScope,
    /// The participants are a mask of lanes, or the first N lanes.
    Masked,
    /// The participants are a number of threads, in whole subgroups.
    Counted,
    /// A `Counted` barrier that is the only one with its ID in a kernel.
    CountedUnique,
    /// The participants are whichever threads are active.
    Active,
    /// One thread of each block must arrive.
    GridArrival,
    /// An indirect call, which may lead to a collective.
    Indirect,
  };

  /// Returns the op in the function: the outermost call, or else the
  /// collective.
  Operation *getOpInFunction() const {
    return getWrapperOrSelf(calls ? calls->call : op);
  }

  bool hasSameScopeAndKind(const CollectiveSite &other) const {
    return scope == other.scope && kind == other.kind;
  }

  void print(raw_ostream &os) const;

  Operation *op;
  const CallChain *calls;
  /// The widest group of threads that may have to execute `op` together.
  Scope scope;
  Kind kind;
};

inline raw_ostream &operator<<(raw_ostream &os, const CollectiveSite &site) {
  site.print(os);
  return os;
}

/// A possible cause of divergence at a site: a branch edge that controls it,
/// its predicate, or a call argument on which one of those depends.
struct DivergenceCandidate {
  void print(raw_ostream &os) const;

  CollectiveSite site;
  /// For a predicate, `edge.branch` is the collective itself.
  BranchEdge edge;
  /// The argument or the predicate, or null for a branch in the function.
  Value value = nullptr;
};

inline raw_ostream &operator<<(raw_ostream &os,
                               const DivergenceCandidate &candidate) {
  candidate.print(os);
  return os;
}

/// Returns the lattice value of the condition of `candidate`: its `value`, or
/// else the successor index of its branch.
UniformityLatticeValue getConditionState(const DivergenceCandidate &candidate,
                                         UniformityAnalysis &analysis);

/// Returns the bits of the thread ID that vary within `scope` in `launch`. A
/// value is uniform in `scope` if it is invariant in all of them.
InvariantIdMask getRequiredInvariantMask(Scope scope,
                                         const LaunchConfig &launch);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_DIVERGENCECANDIDATE_H
