//===- IterationSpace.h - A grid as a parallel loop nest ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The threads of a kernel without collectives are the iterations of a parallel
// loop nest. This class rewrites a variant into the body of such a nest, in
// which a placeholder stands for the index on each axis.

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_ITERATIONSPACE_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_ITERATIONSPACE_H

#include "GpuSafe/Transforms/KernelPass.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::reblocking {

struct Axis {
  /// A placeholder of type `index`, whose value is from 0 to `extent` - 1.
  Value index;
  LaunchExpr extent;
  /// The axis of the launch that has this index as its global ID.
  std::optional<unsigned> launchAxis = std::nullopt;
  /// Whether consecutive threads of the launch have consecutive indices.
  bool spansLanes = false;
};

/// How the accesses of a kernel behave if a subgroup spans one axis.
struct AccessPattern {
  /// An estimate of the sectors that the subgroup touches.
  uint64_t cost = 0;
  bool hasStridedAccess = false;
};
AccessPattern getAccessPattern(Operation *kernel, const Axis &axis);

/// Returns the op of the body of `kernel` that has a memory effect, or null
/// unless there is exactly one.
Operation *findOnlyOpWithEffect(FunctionOpInterface kernel);

class IterationSpace {
public:
  /// Replaces the IDs and sizes of the launch in the variant of `context`.
  explicit IterationSpace(KernelContext &context);

  /// Moves the guards around the whole body into the extents. While no axis
  /// gives coalesced accesses, it also makes parallel loops into axes.
  void absorbGuardsAndLoops();
  /// Merges the axes that index consecutive dimensions of contiguous memrefs.
  void collapseAxes();
  /// Replaces `outer` and `inner` in `axes` with one axis, and returns its
  /// index. Their uses become a quotient and a remainder.
  Value flattenAxes(Axis outer, Axis inner);

  SmallVector<Axis> axes;

private:
  Value createPlaceholder();
  void addAxis(const Axis &axis);
  void addLaunchAxes(unsigned launchAxis);
  Axis *findAxis(Value index);
  bool absorbConjunct(Value condition);
  bool absorbLoop(scf::ForOp loop);
  bool collapseInto(const Axis &outer, const Axis &inner);

  KernelContext &context;
  FunctionOpInterface kernel;
};

} // namespace mlir::gpusafe::reblocking

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_ITERATIONSPACE_H
