//===- ShuffleNodes.cpp - Nodes for shuffles and butterfly steps ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A shuffle's result is equal in two lanes that read the same lane, or lanes
// with equal values. A step of a butterfly reduction is equal in the two lanes
// that exchange their values, so it adds a bit to the invariant mask:
//
//   %other, %valid = gpu.shuffle xor %x, %c4, %c32 : f32
//   %sum = arith.addf %x, %other : f32    // invariant in lane ID bit 2
//
// The steps for 1, 2, 4, 8 and 16 make a sum uniform in a subgroup of 32 lanes.

#include "DependenceGraph.h"
#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;
using enum IntOp;

/// Returns the node of the bits of the lane ID that select the segment within
/// which the shuffle `op` reads. It is not constant if the shuffle also clamps.
Node *DependenceGraph::buildSegmentMask(Operation *op,
                                        const LaneOpInfo &laneInfo) {
  auto constant = [&](uint64_t value) { return createConstant(value, 32); };
  if (laneInfo.participation == Participation::Count)
    return createNode(And,
                      createNode(Sub, constant(0),
                                 getLaneOperandNode(laneInfo.members, op), 32),
                      constant(subgroupSize - 1), 32);
  if (laneInfo.variant == ByteAddress && assumptions->launch.hasHalfWavePermute)
    return constant((subgroupSize - 1) & 32);
  if (!laneInfo.segments)
    return constant(0);
  Node *packed = getLaneOperandNode(laneInfo.segments, op);
  Node *segments = createNode(And, createNode(LShr, packed, constant(8), 32),
                              constant(31), 32);
  if (laneInfo.variant == Relative)
    return segments;
  Node *clamp =
      createNode(And, createNode(Or, packed, segments, 32), constant(31), 32);
  return createNode(Transfer::Select,
                    {createNode(Eq, clamp, constant(31), 32), segments,
                     createNode(UniformityLatticeValue())},
                    32);
}

Node *DependenceGraph::buildSourceLane(Operation *op,
                                       const LaneOpInfo &laneInfo,
                                       Node *segments) {
  return createNode(Transfer::SourceLane,
                    {getLaneOperandNode(laneInfo.lane, op), segments,
                     createNode(getLaneIdState(op->getResult(0)))},
                    32, laneInfo.variant);
}

Node *DependenceGraph::buildShuffle(OpResult result,
                                    const LaneOpInfo &laneInfo) {
  Operation *op = result.getOwner();
  if (!laneInfo.value.value || !laneInfo.lane)
    return createOpaque(result);
  Node *segments = buildSegmentMask(op, laneInfo);
  Node *source = buildSourceLane(op, laneInfo, segments);
  Node *value = getUseNode(laneInfo.value.value, op->getBlock());
  // The second result, which tells whether the source lane is valid, is as
  // uniform as the source lane.
  if (result.getResultNumber())
    return createNode(UniformityLatticeValue(), source);
  if (result.getType() != laneInfo.value.value.getType())
    value = createNode(UniformityLatticeValue(),
                       {value, laneInfo.variant == Index ? value : source});
  return createNode(Transfer::Shuffle, {value, source, segments},
                    getTrackedBitWidth(result.getType()), laneInfo.variant);
}

/// Returns null unless `extraction` takes the value from a shuffle that returns
/// a struct of its value and a predicate, as nvcc's shuffles do.
Node *DependenceGraph::buildShuffledField(Operation *extraction) {
  auto field = cast<LLVM::ExtractValueOp>(extraction);
  Operation *shuffle = field.getContainer().getDefiningOp();
  if (!shuffle || shuffle->getBlock() != field->getBlock() ||
      field.getPosition().front() != 0 || !isa<LLVM::CallIntrinsicOp>(shuffle))
    return nullptr;
  LaneOpInfo laneInfo = callGraph.getLaneOpInfo(shuffle).value_or(LaneOpInfo());
  return laneInfo.kind == LaneOpKind::Shuffle
             ? buildShuffle(field->getResult(0), laneInfo)
             : nullptr;
}

UniformityLatticeValue DependenceGraph::evaluateSourceLane(const Node &node) {
  const UniformityLatticeValue &operand = node.inputs[0]->state,
                               &laneId = node.inputs[2]->state;
  std::optional<uint64_t> segments = node.inputs[1]->state.getConstant();
  auto maskBits = [&](const UniformityLatticeValue &state, uint64_t bits) {
    return transferFunctions->apply(
        And, state,
        UniformityLatticeValue::getKnown({bits & (subgroupSize - 1)}), 32);
  };
  if (!segments && assumptions->isOptimistic)
    segments = 0;
  auto getLaneInSegment = [&](const UniformityLatticeValue &index) {
    return transferFunctions->apply(Or, maskBits(laneId, *segments),
                                    maskBits(index, ~*segments), 32);
  };
  if (node.count == ByteAddress && segments)
    return getLaneInSegment(transferFunctions->apply(
        LShr, operand, UniformityLatticeValue::getKnown({2}), 32));
  if (node.count == Index && segments)
    return getLaneInSegment(operand);
  if (node.count == Butterfly && segments &&
      maskBits(operand, *segments).getConstant() == 0)
    return transferFunctions->apply(Xor, laneId, maskBits(operand, ~*segments),
                                    32);
  UniformityLatticeValue arbitraryLane;
  for (Node *input : node.inputs)
    arbitraryLane.addDependence(input->state);
  return arbitraryLane;
}

UniformityLatticeValue DependenceGraph::evaluateShuffle(const Node &node) {
  const UniformityLatticeValue &value = node.inputs[0]->state,
                               &source = node.inputs[1]->state;
  InvariantIdMask laneMask = subgroupSize - 1;
  ThreadTables &tables = assumptions->tables;
  uint64_t segments = node.count == Butterfly
                          ? 0
                          : node.inputs[2]->state.getConstant().value_or(0);
  if (includesMask(value.getInvariantMask(), laneMask & ~segments))
    return value;
  if (value.isKnown() && source.isKnown() &&
      value.tableDepth < UniformityLatticeValue::maxTableDepth &&
      tables.getThreadCount() % subgroupSize == 0) {
    auto readSourceLane = [&](unsigned thread) {
      return value.offsets.getValue((thread & ~laneMask) |
                                        source.offsets.getValue(thread, 32),
                                    node.width);
    };
    UniformityLatticeValue state = UniformityLatticeValue::getKnown(
        tables.build(node.width, readSourceLane), value.offsetSource);
    state.tableDepth = value.tableDepth + 1;
    return state;
  }
  // The result is equal in lanes that read one lane, or two with equal values.
  UniformityLatticeValue state;
  state.addDependence(value);
  state.baseInvariantMask |= laneMask;
  state.addDependence(source);
  if (source.isKnown() && (value.getInvariantMask() & laneMask))
    for (unsigned bit = 1; bit < subgroupSize; bit *= 2)
      if (llvm::all_of(llvm::seq(tables.getThreadCount()),
                       [&](unsigned thread) {
                         return includesMask(
                             value.getInvariantMask(),
                             source.offsets.getValue(thread, 32) ^
                                 source.offsets.getValue(thread & ~bit, 32));
                       }))
        state.baseInvariantMask |= bit;
  if (!includesMask(state.baseInvariantMask, laneMask))
    state.baseSource = value.getDivergenceSource();
  state.dataInvariantMask = state.baseInvariantMask;
  state.mayBeUnmatchedReduction = value.mayBeUnmatchedReduction;
  state.dependsOnButterflyShuffle =
      node.count >= Butterfly || value.dependsOnButterflyShuffle;
  return state;
}

/// Returns the shuffle if `value` combines an operand commutatively with a
/// butterfly shuffle of that operand, and otherwise null. Sets `laneInfo` to
/// the description of the shuffle.
Operation *DependenceGraph::matchButterflyStep(Value value,
                                               LaneOpInfo &laneInfo) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumOperands() != 2)
    return nullptr;
  auto getButterflyInput = [&](Operation *shuffle) -> Value {
    if (!callGraph.maySynchronize(shuffle))
      return nullptr;
    laneInfo = callGraph.getLaneOpInfo(shuffle).value_or(LaneOpInfo());
    bool isButterfly = laneInfo.kind == LaneOpKind::Shuffle &&
                       laneInfo.variant >= Butterfly && laneInfo.lane;
    return isButterfly ? laneInfo.value.value : nullptr;
  };
  std::optional<ShuffleReductionStep> step =
      matchShuffleReductionStep(value, getButterflyInput);
  return step ? step->shuffle : nullptr;
}

/// Returns the node of `value` if it is a step of a butterfly reduction, and
/// otherwise `fallback`.
Node *DependenceGraph::buildButterflyStep(Value value, Node *fallback) {
  LaneOpInfo laneInfo;
  Operation *shuffle =
      assumptions->isStrict ? nullptr : matchButterflyStep(value, laneInfo);
  if (!shuffle)
    return fallback;
  Operation *op = value.getDefiningOp();
  Node *source =
      buildSourceLane(shuffle, laneInfo, buildSegmentMask(shuffle, laneInfo));
  Node *distance =
      createNode(Xor, source, createNode(getLaneIdState(value)), 32);
  // After a cycle exit, two lanes may hold the shuffles of different
  // iterations.
  if (shuffle->getBlock() != op->getBlock() &&
      !shuffle->getBlock()->getParent()->hasOneBlock() &&
      !callGraph.getSyncDependenceAnalysis(*shuffle->getParentRegion())
           .getTemporalDivergenceBranches(shuffle->getBlock(), op->getBlock())
           .empty())
    return fallback;
  return createNode(
      Transfer::Butterfly,
      {createNode(UniformityLatticeValue(), getUseNodes(op->getOperands(), op)),
       getUseNode(laneInfo.value.value, op->getBlock()), distance});
}

UniformityLatticeValue DependenceGraph::evaluateButterfly(const Node &node) {
  UniformityLatticeValue state = node.inputs[0]->state;
  if (uint64_t distance = node.inputs[2]->state.getConstant().value_or(0);
      llvm::isPowerOf2_64(distance)) {
    state.baseInvariantMask |= distance;
    state.dataInvariantMask |= distance;
    state.dependsOnButterflyShuffle =
        node.inputs[1]->state.dependsOnButterflyShuffle;
    state.mayBeUnmatchedReduction =
        node.inputs[1]->state.mayBeUnmatchedReduction;
  }
  return state;
}
