//===- Classification.h - The severity of a candidate ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_CLASSIFICATION_H
#define GPUSAFE_LIB_CHECK_CLASSIFICATION_H

#include "DivergenceCandidate.h"
#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"

#include <map>

namespace mlir::gpusafe {

struct Classification {
  enum Reason {
    /// The participants diverge in every possible launch.
    Definite,
    /// The branch is a bounds check, and the threads that fail it only exit.
    EarlyExit,
    /// The remaining reasons name the unknown on which the result depends.
    BlockSize,
    SubgroupSize,
    OpaqueValue,
    Argument,
    Mask,
    IndirectCall,
    EarlyReconvergence,
    UnalignedBarrier,
  };

  void print(raw_ostream &os) const;

  Reason reason;
  /// The source of the divergence, or null.
  Value source;
};

inline raw_ostream &operator<<(raw_ostream &os,
                               const Classification &classification) {
  classification.print(os);
  return os;
}

/// The analyses that all roots share. They stay valid when analysis clones are
/// created and erased.
struct CheckContext {
  explicit CheckContext(Operation *root)
      : callGraph(root), acquires(callGraph) {}
  UniformityAssumptions getAssumptions(const LaunchConfig &launch,
                                       bool isOptimistic = false);

  DeviceCallGraph callGraph;
  AcquireOrderingAnalysis acquires;
  /// The thread tables for each number of threads.
  std::map<unsigned, ThreadTables> tables;
};

/// Classifies each of `candidates` over all launches that their kernel may
/// have. `launches` has one entry for each subgroup size. The candidates were
/// found by `symbolicAnalysis`, for the entry `symbolicLaunch`, whose block
/// size may be unknown. The result is std::nullopt for a candidate that
/// diverges in no launch.
std::vector<std::optional<Classification>>
classifyCandidates(ArrayRef<DivergenceCandidate> candidates,
                   CheckContext &context, UniformityAnalysis &symbolicAnalysis,
                   const LaunchConfig &symbolicLaunch,
                   ArrayRef<LaunchConfig> launches);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_CLASSIFICATION_H
