//===- SubgroupEmitter.h - Emits a block's graph for one subgroup ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Creates the code with which the first subgroup computes a simulated section
// for the whole block. Each lane holds several threads' values of a node, one
// in each *slot*. For a tree over 64 elements and 32 lanes that is
//
//   %v = shared[lane] + shared[lane + 32]
//   %v = %v + shuffle xor %v, 16               // and so on, down to 1
//   if (lane == 0) shared[0] = %v              // only the live cells

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SUBGROUPEMITTER_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SUBGROUPEMITTER_H

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "LaterAccesses.h"

namespace mlir::gpusafe::workgroup {

/// A value that some threads of the first subgroup need after the section.
struct SubgroupOutput {
  NodeId node;
  Type type;
  ThreadSet threads;
};

struct SubgroupProgram {
  /// The ops, without a terminator.
  std::unique_ptr<Block> code = std::make_unique<Block>();
  /// The value of each output.
  SmallVector<Value> results;
  /// The thread that stores each cell.
  DenseMap<uint64_t, unsigned> storingThreads;
  /// An estimate of the issue slots that the code takes.
  unsigned cost = 0;
};

/// Returns the cheapest program that it finds for `laneCount` lanes, which
/// computes `outputs` and stores `cells`. Fails if that needs a value that only
/// another subgroup has, or too many registers.
std::optional<SubgroupProgram>
emitSubgroupProgram(BlockSimulator &simulator, unsigned laneCount,
                    ArrayRef<SubgroupOutput> outputs, const CellContents &cells,
                    Location loc);

/// Loads a value of `type` from element `index`, an i32, of `buffer`. It stores
/// `stored` instead if that is not null.
Value createCellAccess(IntegerBuilder &builder, const BlockSimulator &simulator,
                       unsigned buffer, Type type, Value index,
                       Value stored = nullptr);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SUBGROUPEMITTER_H
