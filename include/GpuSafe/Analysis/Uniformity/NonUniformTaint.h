//===- NonUniformTaint.h - Propagation of nonuniform annotations ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A forward taint analysis whose sources are `gpusafe.nonuniform` and the
// equivalent shader intrinsics. Taint follows data dependence through ops,
// block arguments, regions, calls and variables:
//
//   %marked = gpusafe.nonuniform %index : i32       // tainted
//   llvm.store %marked, %variable : i32, !llvm.ptr  // taints %variable
//   %loaded = llvm.load %variable : !llvm.ptr -> i32
//   %sum = arith.addi %loaded, %index : i32         // tainted; %index is not

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_NONUNIFORMTAINT_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_NONUNIFORMTAINT_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

namespace mlir::gpusafe {

/// Computes the tainted values, and visits each of their uses once.
class NonUniformTaintAnalysis {
public:
  /// `roots` contain the annotations and the calls to follow.
  NonUniformTaintAnalysis(DeviceCallGraph &callGraph,
                          ArrayRef<Operation *> roots);

  bool isTainted(Value value) const { return taintedValues.contains(value); }

private:
  void propagateThroughUse(OpOperand &use);
  void propagateThroughRegions(OpOperand &use, RegionBranchOpInterface op);
  void taintVariable(Value address);

  DeviceCallGraph &callGraph;
  llvm::SetVector<Value> taintedValues;
  DenseSet<Value> taintedVariables;
  /// The calls of each function, and the `llvm.mlir.addressof` ops of each
  /// global.
  DenseMap<Operation *, SmallVector<Operation *, 1>> symbolUsers;
  DenseMap<Operation *, RegionBranchSuccessorMapping> successorInputs;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_NONUNIFORMTAINT_H
