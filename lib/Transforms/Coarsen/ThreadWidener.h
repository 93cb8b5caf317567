//===- ThreadWidener.h - Emits several threads in lockstep ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The widener reads the body of a kernel, and emits each op for all lanes
// before the next op. Lanes that have the same operands share one copy, lanes
// at a constant stride add an offset to one copy, and the accesses of a run
// become a vector access. With runs of 2:
//
//   %i = arith.addi %base, %id      %i0 = arith.addi %base, %id0
//   %x = memref.load %m[%i]    =>   %v = vector.load %m[%i0] : vector<2xf32>
//   %y = arith.mulf %x, %s          %y0 = arith.mulf %v[0], %s
//                                   %y1 = arith.mulf %v[1], %s
//
// Each branch that the lanes may take differently gives a mask to its regions.
// The emitted code runs only if at least one lane of its mask is active, so an
// op that all lanes share needs no predicate.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADWIDENER_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADWIDENER_H

#include "../Vectorize/VectorBuilder.h"
#include "CoarseningPlan.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

#include <unordered_map>

namespace mlir::gpusafe::coarsening {

using vectorization::VectorBuilder;

/// A bit for each lane.
using LaneSet = uint64_t;
/// A value for each lane. It is null in a lane that cannot need it.
using LaneValues = SmallVector<Value, 8>;
/// The lanes of each of several source values.
using LaneValuesList = SmallVector<LaneValues, 1>;

SmallVector<unsigned, 8> getLanes(LaneSet lanes);
inline unsigned getFirstLane(LaneSet lanes) { return std::countr_zero(lanes); }

/// The lanes that execute an op.
struct LaneMask {
  /// The lanes that may be active.
  LaneSet lanes;
  /// Whether each of them is active: an i1 that is not poison, or null if it
  /// is.
  LaneValues conditions;
};

/// The condition under which the lanes execute a region.
struct LanePredicate {
  LaneValues conditions;
  /// The value that a lane's entry of `conditions` must have.
  bool expected = true;
  /// Whether the first lane passes if any does, as under the check `i < n`.
  bool isPrefix = false;
};

/// How a source value differs between the lanes on one axis: within each
/// aligned group of `groupSize` lanes, it has `stride`.
struct LaneRelation {
  unsigned getEqualLaneCount() const { return stride ? 1 : groupSize; }

  unsigned groupSize = 1;
  int64_t stride = 0;
};

/// The number of lanes in a group, on each axis.
using GroupShape = std::array<unsigned, 2>;

/// The lanes that one emitted value stands for. It is a scalar if there is one
/// element, and otherwise a vector. The lanes of an element are equal.
struct LaneBundle {
  LaneSet getAllLanes() const;
  Type getType(Type scalarType) const;

  SmallVector<LaneSet, 4> elements;
};

class ThreadWidener {
public:
  /// `arguments` maps the parameters of the source to those of `target`.
  ThreadWidener(const KernelContext &source, const KernelSummary &summary,
                const CoarseningPlan &plan, KernelContext &target,
                const IRMapping &arguments, VectorBuilder &builder);

  /// Emits whether each of `guards`, which are available at the entry, has its
  /// expected value in the whole tile, and the lanes are within the source's
  /// grid on `axis`. Null stands for true. Removes the guards that have no
  /// test.
  Value emitEntryTest(Axis axis, SmallVectorImpl<TileGuard> &guards);
  /// Emits the kernel for the tiles in which `guards` hold, and whose lanes are
  /// within the source's grid on all axes but `maskedAxes`. With
  /// `versionsBranches`, a branch may get a copy for the tiles that all take
  /// it.
  void emitTile(ArrayRef<TileGuard> guards, ArrayRef<Axis> maskedAxes,
                bool versionsBranches);
  /// Emits the kernel for any tile, with the position of an active lane in each
  /// inactive one. A lane is inactive if it is beyond the source's grid, or if
  /// it fails one of `conjuncts`, which guard all effects of the kernel.
  void emitRepeatingTile(ArrayRef<Value> conjuncts);

private:
  /// Bounds the search through the logical operators of a condition.
  static constexpr unsigned maxConditionDepth = 6;
  using EmitLanesFn = function_ref<LaneValuesList()>;

  // Full and partial tiles, in WidenTiles.cpp.
  /// Emits the amount by which a value of `type` with `stride` on `axis` is
  /// greater in `lane` than in the first source thread of the tile.
  Value emitTileOffset(Type type, int64_t stride, unsigned lane, Axis axis);
  /// Emits a test that implies that `condition` is `expected` in all of
  /// `lanes`, and that does not depend on the thread ID on `axis`.
  FailureOr<Value> emitTileTest(Value condition, bool expected, LaneSet lanes,
                                Axis axis, unsigned depth = maxConditionDepth);
  /// Returns the lanes that have one position on `axis`, or one run of them.
  SmallVector<LaneSet> getRunsAcrossAxis(Axis axis) const;
  /// Emits whether each lane is within the source's grid on `axis`.
  LaneValues emitIsInGrid(Axis axis);
  Value emitRepeatedPositions(Axis axis, ArrayRef<Value> conjuncts,
                              LaneValues &positions);

  // Lanes and their values, in ThreadWidener.cpp.
  LaneMask getFullMask(LaneSet lanes) const {
    return {lanes, LaneValues(laneCount)};
  }
  LaneSet getAllLanes() const { return llvm::maxUIntN(laneCount); }
  LaneRelation getRelation(Value value, Axis axis) const;
  /// Returns the shape of the groups of lanes that agree in all of `operands`.
  GroupShape getEqualShape(ValueRange operands) const;
  SmallVector<LaneSet> partitionLanes(LaneSet lanes, GroupShape shape) const;
  /// Makes a bundle of each whole run on `vectorAxis`, if there is one, and of
  /// each other group of `shape`.
  SmallVector<LaneBundle> createBundles(LaneSet lanes, GroupShape shape,
                                        std::optional<Axis> vectorAxis) const;
  /// Returns the bundles in which a region op carries `value`.
  SmallVector<LaneBundle> getCarriedBundles(Value value, LaneSet lanes) const;
  const LaneValues &getValues(Value value);
  LaneValuesList getValuesList(ValueRange sourceValues);
  SmallVector<Value> getLaneOperands(ValueRange operands, unsigned lane);
  void setValues(ValueRange sourceValues, const LaneValuesList &list);
  Value packBundle(const LaneValues &values, const LaneBundle &bundle);
  void unpackBundle(Value packed, const LaneBundle &bundle, LaneValues &values);
  /// These convert between `carried`, results or arguments of a source op, and
  /// those of its emitted copy.
  SmallVector<Value> packCarried(ValueRange carried, const LaneValuesList &list,
                                 LaneSet lanes);
  LaneValuesList unpackCarried(ValueRange carried, ValueRange packed,
                               LaneSet lanes);
  SmallVector<Type> getCarriedTypes(ValueRange carried, LaneSet lanes) const;
  /// Emits whether one of `lanes` is active. Null stands for true.
  Value emitAnyActive(const LaneMask &mask, LaneSet lanes);

  // Ops without regions or effects, in WidenComputations.cpp.
  /// Emits the position in the tile of `lane`, or in the grid if it is retiled.
  Value emitPosition(unsigned lane, Axis axis);
  Value emitLaunchValue(Operation *op, unsigned lane);
  Value foldComparison(arith::CmpIOp comparison);
  SmallVector<Value> emitLaneOp(Operation *op, const LaneMask &mask,
                                LaneSet lanes);
  void widenPackedOp(Operation *op, const LaneMask &mask);
  void widenComputation(Operation *op, const LaneMask &mask);

  // Accesses and collectives, in WidenEffects.cpp.
  SmallVector<LaneBundle> getAccessBundles(Operation *op, LaneSet lanes) const;
  Value emitAccess(Operation *op, const LaneBundle &bundle);
  void emitIfActive(Value isActive, function_ref<void()> emitBody);
  void widenLoads(ArrayRef<Operation *> loads, const LaneMask &mask);
  void widenStore(Operation *store, const LaneMask &mask);
  void widenAtomic(Operation *atomic, const LaneMask &mask);
  void widenAllReduce(gpu::AllReduceOp reduction);
  void widenSubgroupCollective(Operation *collective, const LaneMask &mask);
  void widenExchange(Operation *exchange);
  void widenBarrier(Operation *barrier);
  bool isOneSubgroup() const;

  // Blocks and branches, in WidenBranches.cpp.
  void widenStraightLine(SmallVector<Operation *> ops, const LaneMask &mask);
  /// Returns the operands of the terminator.
  LaneValuesList widenBlock(Block &block, const LaneMask &mask);
  LaneValuesList widenRegion(Region &region, const LaneMask &mask);
  LaneValuesList emitBranch(Value condition, ValueRange results, LaneSet lanes,
                            EmitLanesFn emitThen, EmitLanesFn emitElse);
  LaneMask restrictMask(const LaneMask &mask, const LaneValues &conditions,
                        bool expected);
  LaneValuesList widenMaskedBlock(Block &block, ValueRange results,
                                  const LaneMask &outerMask,
                                  const LanePredicate &predicate,
                                  const LaneValuesList &otherwise);
  bool isPrefixCondition(Value condition,
                         unsigned depth = maxConditionDepth) const;
  LaneValuesList widenDivergentIf(scf::IfOp branch, const LaneMask &mask);

  void widenIf(scf::IfOp branch, const LaneMask &mask);

  // Loops, in WidenThreadLoops.cpp.
  LaneValuesList emitFor(scf::ForOp loop, Value lowerBound, Value upperBound,
                         const LaneMask &mask,
                         function_ref<LaneValues(Value)> getInductionValues);
  void widenStridedFor(scf::ForOp loop, const LaneMask &mask);
  void widenFor(scf::ForOp loop, const LaneMask &mask);
  void widenWhile(scf::WhileOp loop, const LaneMask &mask);

  const KernelContext &source;
  const KernelSummary &summary;
  const CoarseningPlan &plan;
  const ThreadLayout &layout;
  KernelContext &target;
  const IRMapping &arguments;
  VectorBuilder &builder;
  Dimensions sourceBlock;
  unsigned laneCount;
  /// The emitted lanes of each source value. References to them stay valid.
  std::unordered_map<const void *, LaneValues> laneValues;
  /// The conditions that have a known value in the tile.
  DenseMap<Value, bool> knownGuards;
  /// The position of each lane on each axis, if `emitRepeatingTile` sets it.
  std::array<LaneValues, 2> repeatedPositions;
  bool versionsBranches = false;
  /// Whether ops are emitted outside the conditions under which they run.
  bool isSpeculating = false;
};

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADWIDENER_H
