//===- VariableAccesses.h - The uses of a variable ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the byte range of each access to a private variable (an alloca or a
// by-value argument) whose address does not escape.
//
//   %v = llvm.alloca %c1 x !llvm.array<4 x i32>
//   %p = llvm.getelementptr inbounds %v[0, 2]
//   llvm.store %x, %p : i32                  // writes all of [8, 12)
//   %q = llvm.getelementptr inbounds %v[0, %i]
//   %y = llvm.load %q : i32                  // reads part of [0, 16), by %i

#ifndef GPUSAFE_ANALYSIS_MEMORY_VARIABLEACCESSES_H
#define GPUSAFE_ANALYSIS_MEMORY_VARIABLEACCESSES_H

#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace mlir::gpusafe {

/// A read or a write of a variable.
struct VariableAccess {
  /// A load, a store, the source or the destination of a copy, or a memset.
  enum Kind { Read, Write, CopyFrom, CopyTo, Fill };

  bool isWrite() const { return kind != Read && kind != CopyFrom; }

  Operation *op;
  Kind kind;
  /// The range [start, end), in bytes for a pointer and in elements for a
  /// memref.
  int64_t start, end;
  /// The dynamic indices of the address. If there are none, the access covers
  /// the whole range, and otherwise an unknown part of it.
  SmallVector<Value, 1> indices;
};

struct VariableUses {
  SmallVector<VariableAccess> accesses;
  /// The GEPs, casts, and lifetime and debug intrinsics. Each precedes its
  /// users.
  SmallVector<Operation *> auxiliaryOps;
};

/// Returns the transitive uses of the variable at `address`, or nothing if the
/// address may escape or is used in a nested region.
std::optional<VariableUses> collectVariableUses(Value address,
                                                const DataLayout &layout);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_MEMORY_VARIABLEACCESSES_H
