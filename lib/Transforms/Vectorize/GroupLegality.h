//===- GroupLegality.h - Legality of vectorization across threads ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In a thread-strided loop, a thread can load consecutive elements only by
// taking over iterations of other threads. That changes its partial result,
// which must therefore be used only by a reduction over those same threads:
//
//   %partial = scf.for %i = %tid to %n step %blockSize iter_args(%sum = %zero)
//   %total = gpu.all_reduce add %partial
//
// A loop without results may use the workgroup or the subgroup as its group.

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GROUPLEGALITY_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GROUPLEGALITY_H

#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Models/Reductions.h"

namespace mlir::gpusafe::vectorization {

/// The threads that exchange iterations. They have consecutive x indices, and
/// start the loop at consecutive elements.
struct ThreadGroup {
  /// Records why the loop is not vectorized, and returns failure.
  LogicalResult reject(const Twine &reason) {
    failureReason = reason.str();
    return failure();
  }
  StringRef getScopeName() const {
    return isWorkgroup ? "workgroup" : "subgroup";
  }
  void print(llvm::raw_ostream &os) const;

  std::string failureReason;
  /// Whether the loop may write. The caller must then order its accesses with
  /// each other, and with those around the loop.
  bool allowsWrites = false;
  /// If false, the group is a subgroup or an aligned cluster of its lanes.
  bool isWorkgroup = false;
  /// The number of threads, or 0 for a workgroup of unknown size.
  unsigned size = 0;
  /// The operator that reduces each result of the loop, unless it is unused.
  SmallVector<std::optional<Combiner>> combiners;
  /// A reduction that does not promise that all threads execute it, or null.
  Operation *nonUniformReduction = nullptr;
  /// The memrefs and indices of the atomics that reduce results. They must be
  /// uniform in the group.
  SmallVector<Value> atomicAddressOperands;
  /// The last reduction. Every thread has finished its loads after it, unless
  /// it is an atomic, which only `allowsWrites` permits.
  Operation *lastReduction = nullptr;

  // Run-time checks cover what the kernel does not declare.
  bool needsBlockSizeCheck = false;
  std::optional<unsigned> assumedSubgroupSize;
  /// Pairs of a loaded and a written buffer that must not overlap.
  llvm::SmallSetVector<std::pair<Value, Value>, 4> runtimeAliasChecks;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const ThreadGroup &group) {
  group.print(os);
  return os;
}

/// Fills in the `group` whose threads may exchange iterations of `loop`, which
/// is in device code. The caller sets only `allowsWrites`. `subgroupSize` is 0
/// if it is unknown. This changes no IR, so one `analysis` serves all loops.
LogicalResult checkGroupLegality(Operation *loop, UniformityAnalysis &analysis,
                                 unsigned subgroupSize, ThreadGroup &group);

/// Checks that only reductions over one set of threads use the results of
/// `loop`, and records them in `group`.
LogicalResult matchReductionUsers(Operation *loop, unsigned subgroupSize,
                                  ThreadGroup &group);

/// Checks that no write races with the loads of `loop` from `buffers` once they
/// move to other threads. Adds the necessary run-time checks to `group`.
LogicalResult checkWriteHazards(Operation *loop, const FunctionInfo &kernel,
                                ArrayRef<Value> buffers, ThreadGroup &group);
/// Checks that `kernel` never writes `buffers`, so that a load from a uniform
/// address in them is uniform. Adds the necessary run-time checks to `group`.
LogicalResult checkUniformBuffers(const FunctionInfo &kernel,
                                  ArrayRef<Value> buffers, ThreadGroup &group);

/// Returns whether `buffer` is a strided memref of global memory that is the
/// same in all threads and is available everywhere in `kernel`.
bool isGlobalBuffer(Value buffer, const FunctionInfo &kernel);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GROUPLEGALITY_H
