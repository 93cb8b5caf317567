//===- WorkgroupReductions.h - Reductions through workgroup memory --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Recognizes the loads whose value only enters a reduction, so that an identity
// in the loaded element has no effect on the result. There are three forms:
//
//   s[t] = s[t] + s[t + d];                       // a tree step
//   for (j = 0; j < n; ++j) sum += s[j];          // a serial reduction
//   sum = subgroup_reduce_add(s[lane]);           // a cross-lane reduction

#ifndef GPUSAFE_LIB_REPAIR_WORKGROUPREDUCTIONS_H
#define GPUSAFE_LIB_REPAIR_WORKGROUPREDUCTIONS_H

#include "WorkgroupBuffers.h"

namespace mlir::gpusafe::repairing {

class WorkgroupReductionMatcher {
public:
  /// A store of a combination of several elements of the buffer, with no
  /// collective between the loads and the store.
  struct TreeStep {
    const BufferAccess *store;
    Combiner combiner;
  };

  WorkgroupReductionMatcher(const PredicationPlanner &planner,
                            const WorkgroupBuffer &buffer);

  bool isTreeStep(const BufferAccess *store) const {
    return treeStepStores.contains(store);
  }
  /// Returns the tree step that is the only use of `load`, or null.
  const TreeStep *getTreeStep(const BufferAccess *load) const {
    auto entry = treeStepsByLoad.find(load->op);
    return entry == treeStepsByLoad.end() ? nullptr : &entry->second;
  }
  /// Returns the operator if `load` is part of a serial reduction.
  std::optional<Combiner> matchSerialReduction(const BufferAccess *load) const;
  /// Returns the operator if the value of `load` is only reduced across lanes.
  std::optional<Combiner>
  matchCrossLaneReduction(const BufferAccess *load) const;
  /// Returns whether the address of `load` is uniform in the workgroup.
  bool hasUniformAddress(const BufferAccess *load) const;
  /// Returns whether an inactive thread may be the leader that executes `store`
  /// for a group in which other threads are active.
  bool mayHaveInactiveLeader(const BufferAccess *store) const;

private:
  bool dependsOnOtherThreads(Value value) const;
  bool isElementValue(Value value) const;
  void matchTreeStep(const BufferAccess *store);

  const PredicationPlanner &planner;
  /// The non-constant values that are loaded from and stored to the buffer.
  DenseSet<Value> loadedValues, storedValues;
  DenseSet<const BufferAccess *> treeStepStores;
  DenseMap<Operation *, TreeStep> treeStepsByLoad;
};

} // namespace mlir::gpusafe::repairing

#endif // GPUSAFE_LIB_REPAIR_WORKGROUPREDUCTIONS_H
