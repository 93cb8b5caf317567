//===- PrivateTables.h - Tables in workgroup memory -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Atomics that scatter over few addresses contend for them. A block can update
// a *private table* instead, and *flush* it to global memory at its end:
//
//                                       table[...] = 0; gpu.barrier
//   scf.for ... {                       scf.for ... {
//     atomic_rmw addi %v, %m[%i]   =>     atomic_rmw addi %v, %table[%i]
//   }                                   }
//                                       gpu.barrier
//                                       for each i with table[i] != 0:
//                                         atomic_rmw addi table[i], %m[i]

#ifndef GPUSAFE_LIB_TRANSFORMS_ATOMICS_PRIVATETABLES_H
#define GPUSAFE_LIB_TRANSFORMS_ATOMICS_PRIVATETABLES_H

#include "AtomicAnalysis.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe::atomics {

/// One subscript of the atomics of a table.
struct TableDimension {
  /// If it is not null, the subscript is this value in the whole block.
  Value fixedIndex = nullptr;
  /// Otherwise it is below this, or else below the size of the memref.
  std::optional<uint64_t> extent = std::nullopt;
};

struct PrivateTable {
  /// Returns the number of entries, if it is a constant.
  std::optional<uint64_t> getStaticEntryCount() const;
  /// Returns the number of entries to allocate.
  uint64_t getCapacity() const;
  uint64_t getEntryBytes() const {
    return group.front().getType().getIntOrFloatBitWidth() / 8;
  }

  AtomicGroup group;
  /// The memref, or the pointer to which the atomics add `byteOffset` and a
  /// multiple of the entry size.
  Value base;
  int64_t byteOffset = 0;
  SmallVector<TableDimension, 1> dimensions = {};
};

/// The tables of one kernel, which share their barriers.
struct TablePlan {
  /// Returns the atomics of all tables.
  AtomicGroup getUpdates() const;
  /// Returns the total number of entries.
  LaunchExpr getEntryCount(const KernelContext &context) const;

  SmallVector<PrivateTable, 1> tables;
  /// The buffers are disjoint, and each table is within its capacity.
  LaunchExpr condition = 1;
};

/// Returns whether an atomic of the kernel may scatter over a small array.
bool hasTableCandidates(KernelContext &context);

/// Returns the tables that are legal. Under `emitsRemarks`, it reports why
/// another candidate is not.
TablePlan planPrivateTables(KernelContext &context, AtomicAnalysis &analysis,
                            bool emitsRemarks);

/// Rewrites the kernel. If `analysis` is not null, each block tests whether it
/// executes enough updates, and otherwise keeps the global atomics.
void createPrivateTables(KernelContext &context, const TablePlan &plan,
                         AtomicAnalysis *analysis);

/// Returns the subscripts of `atomic` in its table.
SmallVector<Value> getTableSubscripts(const AtomicReduction &atomic);

} // namespace mlir::gpusafe::atomics

#endif // GPUSAFE_LIB_TRANSFORMS_ATOMICS_PRIVATETABLES_H
