//===- AccessSummary.h - The memory accesses of a set of ops --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Lists the reads and writes of structured code, and the ops in it through
// which other threads could observe the order of those accesses. For
//
//   scf.for ... { %x = memref.load %a[%i]; gpu.barrier; memref.store %x, %b[] }
//
// the summary has a read of %a, a write of %b and a barrier.

#ifndef GPUSAFE_ANALYSIS_MEMORY_ACCESSSUMMARY_H
#define GPUSAFE_ANALYSIS_MEMORY_ACCESSSUMMARY_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

class AccessSummary {
public:
  struct Access {
    Operation *op;
    /// A memref or a pointer.
    Value address;
    /// An atomic read-modify-write counts as a write.
    bool isWrite;
  };
  enum class Direction { Before, After };

  /// This limit keeps the time linear in the size of a kernel.
  static constexpr unsigned maxScannedOps = 4096;

  /// Adds the effects of `root` and of its nested ops.
  void addOp(Operation *root);
  /// Adds the effects of the ops in the regions of `parent`.
  void addRegions(Operation *parent);
  /// Adds the ops of `kernel` that may execute between `op` and the nearest
  /// gpu.barrier in `direction`.
  void addOpsUpToBarrier(Operation *op, Operation *kernel, Direction direction);

  bool hasWrite() const;
  bool exceedsScanLimit() const { return scannedOpCount > maxScannedOps; }

  /// The accesses, in the order in which they were added.
  SmallVector<Access> accesses;
  /// The first gpu.barrier or gpu.all_reduce.
  Operation *barrier = nullptr;
  /// The first atomic of the memref dialect.
  Operation *atomic = nullptr;
  /// The first op with unknown effects, such as a call, a fence or a volatile
  /// access, or the op at which the scan stopped. If it is not null, the other
  /// members are incomplete.
  Operation *unknownOp = nullptr;

private:
  LogicalResult addEffects(Operation *op);

  unsigned scannedOpCount = 0;
};

/// Returns whether two addresses share no byte because their memory spaces
/// differ, or because their underlying objects are distinct.
bool areProvablyDisjoint(Value lhs, Value rhs);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_MEMORY_ACCESSSUMMARY_H
