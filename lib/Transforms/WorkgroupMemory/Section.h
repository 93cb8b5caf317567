//===- Section.h - Straight-line sequences of steps -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *section* is a part of a kernel with one entry and one exit, in structured
// form or in a CFG. It is a sequence of *steps*, each of which executes once:
//
//     gpu.barrier                     // step 0
//     cf.br ^loop                     // step 1, which includes ^loop
//   ^loop:
//     cf.cond_br %more, ^loop, ^exit
//   ^exit:
//     %sum = memref.load %shared[%c0] // step 2

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTION_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTION_H

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "KernelAnalysis.h"

namespace mlir::gpusafe::workgroup {

/// With fewer barriers than this, the replacement of a section may save none.
constexpr unsigned minSectionBarrierCount = 3;

/// Creates a branch in the dialect and at the location of the branch `model`.
void createBranchLike(OpBuilder &builder, Operation *model, Block *successor,
                      ValueRange operands);

/// An op with its regions, or a terminator with the blocks up to `exit`.
struct SectionStep {
  /// Returns the step that starts at `op`, unless control may not get past it.
  static std::optional<SectionStep> match(Operation *op,
                                          PostDominanceInfo &postDominance);

  Operation *getNextOp() const {
    return exit ? &exit->front() : op->getNextNode();
  }
  void forEachOp(function_ref<void(Operation *)> callback) const;

  Operation *op;
  Block *exit = nullptr;
  SmallVector<Block *, 0> blocks = {};
};

class Section {
public:
  explicit Section(ArrayRef<SectionStep> steps);

  Operation *getFirstOp() const { return steps.front().op; }
  Operation *getNextOp() const { return steps.back().getNextOp(); }
  /// Returns the values that the section defines and that are used after it.
  ArrayRef<Value> getLiveOuts() const { return liveOuts; }
  bool contains(Operation *op) const { return ops.contains(op); }

  /// Code that replaces the section where `condition`, an i1 that is computed
  /// before it, is true.
  struct Replacement {
    /// Null for true.
    Value condition;
    /// The ops, without a terminator.
    Block *code;
    SmallVector<Value> liveOuts;
  };
  /// Executes the first of `replacements` whose condition holds, or else the
  /// section. If there is one without a condition, it erases the section.
  void replace(ArrayRef<Replacement> replacements);

private:
  void replaceLiveOuts(ValueRange values);
  void replaceWithIfs(ArrayRef<Replacement> replacements);
  void replaceWithBranches(ArrayRef<Replacement> replacements);

  ArrayRef<SectionStep> steps;
  DenseSet<Operation *> ops;
  SmallVector<Value> liveOuts;
  SmallVector<SmallVector<OpOperand *>> liveOutUses;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTION_H
