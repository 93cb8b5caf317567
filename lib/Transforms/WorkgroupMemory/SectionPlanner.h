//===- SectionPlanner.h - A section's code for one block size -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Simulates a sequence of steps, and builds the replacement of a prefix of it:
//
//   gpu.barrier
//   scf.if (thread < subgroup size) { the work of the whole block }
//   gpu.barrier                    // only if a later access may conflict

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONPLANNER_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONPLANNER_H

#include "Section.h"
#include "SubgroupEmitter.h"

namespace mlir::gpusafe::workgroup {

/// Code that is in no function yet, and has the effect of a section.
struct SectionPlan {
  Dimensions blockSize;
  std::unique_ptr<Block> code;
  SmallVector<Value> liveOuts;
  unsigned oldBarrierCount, newBarrierCount;
  /// Whether the section reads only cells that are stored just before it.
  bool readsOnlyEarlierStores;
};

class SectionPlanner {
public:
  /// Simulates as many of `steps` as it can.
  SectionPlanner(KernelAnalysis &analysis, Dimensions blockSize,
                 ArrayRef<SectionStep> steps, bool splitsWideAccesses);

  size_t getSimulatedStepCount() const { return countsAfterStep.size(); }
  bool hasPartialOverlap() const { return simulator.hasPartialOverlap; }
  bool isOutOfBounds() const { return simulator.isOutOfBounds; }
  /// Returns the code for `section`, which consists of the first `stepCount`
  /// steps, if it is legal and profitable.
  std::optional<SectionPlan> planSection(const Section &section,
                                         size_t stepCount);

  /// The last reason for which a step or a section was rejected.
  Operation *failedOp = nullptr;
  std::string failureReason;
  /// The number of calls of `plan` that have tried to emit code.
  unsigned emissionCount = 0;

private:
  /// How the threads get a live-out value.
  struct LiveOut {
    enum Kind { Recomputed, FromFirstSubgroup, Reloaded } kind;
    SubgroupOutput output;
    /// If it is `Reloaded`, thread t has it at `address + t * byteStride`.
    uint64_t address = 0;
    int64_t byteStride = 0;
  };

  std::nullopt_t recordFailure(Operation *op, const Twine &reason);
  LogicalResult recordEarlierStores(Operation *firstOp);
  CellContents getStoredCells(size_t stepCount);
  std::optional<LiveOut> classifyLiveOut(const Section &section, Value value,
                                         const CellContents &cells);
  SmallVector<Value> buildCode(IntegerBuilder &builder,
                               SubgroupProgram &program,
                               ArrayRef<LiveOut> liveOuts, bool needsBarrier);

  ValueGraph graph;
  /// Evaluates the code after the section, apart from the simulation.
  ValueGraph guards;
  BlockSimulator simulator;
  unsigned laneCount;
  size_t earlierCellCount = 0;
  SmallVector<SimulationCounts> countsAfterStep;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONPLANNER_H
