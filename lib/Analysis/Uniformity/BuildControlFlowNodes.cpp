//===- BuildControlFlowNodes.cpp - Nodes for branches, regions and calls --===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The inputs of a merge include the branches that select among its incoming
// values. That makes %x divergent here, although both are constants:
//
//   %x = scf.if %divergent -> i32 {
//     scf.yield %c0 : i32
//   } else {
//     scf.yield %c1 : i32
//   }

#include "DependenceGraph.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

Node *DependenceGraph::getUseNode(Value value, Block *useBlock) {
  Node *node = getValueNode(value);
  Block *definingBlock = value.getParentBlock();
  Region *region = definingBlock->getParent();
  if (definingBlock == useBlock || definingBlock == &region->front())
    return node;
  if (useBlock->getParent() != region)
    useBlock = region->findAncestorBlockInRegion(*useBlock);
  if (!useBlock)
    return node;
  NodeList inputs = {node};
  for (SyncDependenceAnalysis::Branches branches :
       callGraph.getSyncDependenceAnalysis(*region)
           .getTemporalDivergenceBranches(definingBlock, useBlock))
    if (!branches.empty())
      inputs.push_back(getBranchSetNode(branches));
  Operation *op = value.getDefiningOp();
  if (inputs.size() == 1 || (op && op->hasTrait<OpTrait::ConstantLike>()))
    return node;
  return createNode(Transfer::Merge, inputs,
                    getTrackedBitWidth(value.getType()), 1);
}

/// Appends to `inputs` the branches that select among the returns of `region`.
void DependenceGraph::addReturnBranches(Region &region, NodeList &inputs) {
  if (region.empty() || region.hasOneBlock())
    return;
  if (SyncDependenceAnalysis::Branches branches =
          callGraph.getSyncDependenceAnalysis(region)
              .getReturnSyncDependences();
      !branches.empty())
    inputs.push_back(getBranchSetNode(branches));
}

/// Returns `op` if it is a structured op that each thread executes
/// independently. An unknown op or a collective may move values between
/// threads.
RegionBranchOpInterface
DependenceGraph::getPerThreadRegionBranch(Operation *op) {
  if (op->getNumRegions() == 0)
    return nullptr;
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  if (!branch || isa<ConvergentOp>(op))
    return branch;
  std::optional<LaneOpInfo> laneInfo = callGraph.getLaneOpInfo(op);
  return laneInfo && !laneInfo->collective ? branch : nullptr;
}

/// Returns the node of the path that threads take through the regions of `op`.
/// It depends on the operands of `op` and of its terminators that are not
/// forwarded to a region or a result.
Node *DependenceGraph::buildRegionSuccessorIndex(Operation *op) {
  RegionBranchOpInterface branch = getPerThreadRegionBranch(op);
  if (!branch)
    return createOpaque(nullptr);
  RegionBranchSuccessorMapping forwardedOperands;
  branch.getSuccessorOperandInputMapping(forwardedOperands);
  NodeList inputs;
  auto addControlOperands = [&](Operation *user) {
    for (OpOperand &use : user->getOpOperands())
      if (!forwardedOperands.contains(&use))
        inputs.push_back(getUseNode(use.get(), user->getBlock()));
  };
  if (!isa<ConvergentOp>(op))
    addControlOperands(op);
  for (Region &region : op->getRegions()) {
    addReturnBranches(region, inputs);
    for (Block &block : region)
      if (!block.empty() && block.hasNoSuccessors())
        addControlOperands(&block.back());
  }
  return createNode(UniformityLatticeValue(), inputs);
}

Node *DependenceGraph::buildSuccessorIndex(Operation *op) {
  Value condition = getBranchCondition(op), flag = getSwitchFlag(op);
  Node *selector = condition ? getUseNode(condition, op->getBlock()) : nullptr;
  if (!selector && assumptions)
    selector = buildRegionCondition(op);
  if (selector && assumptions)
    return createNode(Transfer::Select,
                      {selector, createConstant(0, successorIndexWidth),
                       createConstant(1, successorIndexWidth)},
                      successorIndexWidth);
  if (flag)
    selector = getUseNode(flag, op->getBlock());
  if (selector && assumptions && getTrackedBitWidth(flag.getType())) {
    Node *node = createNode(Transfer::Switch, selector,
                            getTrackedBitWidth(flag.getType()));
    node->anchor = op;
    return node;
  }
  if (selector)
    return createNode(UniformityLatticeValue(), selector);
  if (op->getNumSuccessors())
    return op->getNumSuccessors() > 1 ? createOpaque(nullptr)
                                      : createNode(UniformityLatticeValue());
  FunctionInfo *callee = callGraph.getCalleeInfo(op);
  if (!callee)
    return buildRegionSuccessorIndex(op);
  NodeList inputs;
  addReturnBranches(callee->getRegion(), inputs);
  return createNode(UniformityLatticeValue(), inputs);
}

/// Returns the node of `value`, which is a result or a region argument of `op`.
Node *DependenceGraph::buildRegionSuccessorInput(Value value,
                                                 RegionBranchOpInterface op) {
  unsigned width = getTrackedBitWidth(value.getType());
  auto loop = dyn_cast<scf::ForOp>(*op);
  auto affineLoop = dyn_cast<affine::AffineForOp>(*op);
  if (loop && value == loop.getInductionVar()) {
    NodeList start = getUseNodes({loop.getLowerBound(), loop.getStep()}, op);
    if (!assumptions || !width)
      return createNode(UniformityLatticeValue(), start);
    return createNode(Transfer::Merge,
                      {start[0], createNode(IntOp::Add, getValueNode(value),
                                            start[1], width)},
                      width, 2);
  }
  if (affineLoop && value == affineLoop.getInductionVar()) {
    if (!assumptions)
      return createNode(UniformityLatticeValue(),
                        getUseNodes(affineLoop.getLowerBoundOperands(), op));
    Node *start =
        buildAffine(affineLoop.getLowerBoundMap(),
                    affineLoop.getLowerBoundOperands(), IntOp::SMax, op);
    Node *step = createConstant(affineLoop.getStepAsInt(), width);
    return createNode(
        Transfer::Merge,
        {start, createNode(IntOp::Add, getValueNode(value), step, width)},
        width, 2);
  }

  auto [entry, isNew] = regionSources.try_emplace(op);
  if (isNew)
    op.getSuccessorInputOperandMapping(entry->second);
  NodeList inputs;
  for (OpOperand *use : entry->second.lookup(value))
    inputs.push_back(getUseNode(use->get(), use->getOwner()->getBlock()));
  if (inputs.empty())
    return createOpaque(value);
  unsigned count = inputs.size();
  // Threads that execute an iteration together have executed the same number of
  // iterations, so a loop's condition affects only its results.
  bool isLoop = loop || affineLoop || isa<scf::WhileOp>(*op);
  if (!isLoop || isa<OpResult>(value))
    inputs.push_back(getSuccessorIndexNode(op));
  return createNode(Transfer::Merge, inputs, width, count);
}

Node *DependenceGraph::buildCallResult(OpResult result, FunctionInfo &callee) {
  if (isInterposable(callee.op) || callee.returnsFromRegion)
    return createOpaque(result);
  auto call = cast<CallOpInterface>(result.getOwner());
  NodeList inputs = getUseNodes(call.getArgOperands(), call);

  llvm::SaveAndRestore summaryMode(isSummary, true);
  NodeList returned;
  for (Block *block : callGraph.getSyncDependenceAnalysis(callee.getRegion())
                          .getReturnBlocks()) {
    if (result.getResultNumber() >= block->back().getNumOperands())
      return createOpaque(result);
    returned.push_back(
        getUseNode(block->back().getOperand(result.getResultNumber()), block));
  }
  unsigned count = returned.size();
  addReturnBranches(callee.getRegion(), returned);
  inputs.insert(inputs.begin(),
                count ? createNode(Transfer::Merge, returned,
                                   getTrackedBitWidth(result.getType()), count)
                      : createNode(UniformityLatticeValue()));
  return createNode(Transfer::Call, inputs);
}

Node *DependenceGraph::buildParameter(BlockArgument argument,
                                      FunctionInfo &info) {
  using enum Uniformity;
  unsigned index = argument.getArgNumber();
  // The arguments of a launch are its IDs and sizes, and then its attributions.
  if (auto launch = dyn_cast<gpu::LaunchOp>(info.op)) {
    if (llvm::is_contained(launch.getPrivateAttributions(), argument))
      return createOpaque(argument);
    if (llvm::is_contained(launch.getWorkgroupAttributions(), argument))
      return createWithUniformity(Workgroup, argument);
    auto [kind, dimension] = classifyLaunchArgument(argument);
    if (Node *known =
            assumptions ? buildIdOrSize(argument, kind, dimension) : nullptr)
      return known;
    bool isClusterId = index / 3 == 4 && launch.hasClusterSize();
    return createWithUniformity(kind == LaneOpKind::ThreadId  ? Divergent
                                : kind == LaneOpKind::BlockId ? Workgroup
                                : isClusterId                 ? Cluster
                                                              : Uniform,
                                argument);
  }
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(info.op);
      kernel && index >= kernel.getNumArguments())
    return index < kernel.getFirstPrivateAttributionIndex()
               ? createWithUniformity(Workgroup, argument)
               : createOpaque(argument);
  if (info.isKernel || isSummary) {
    UniformityLatticeValue state;
    state.parameterMask =
        info.isKernel ? 0 : UniformityLatticeValue::getParameterBit(index);
    return createNode(state);
  }
  if (!callGraph.hasOnlyKnownCallers(info))
    return createOpaque(argument);
  NodeList inputs;
  for (CallOpInterface call : callGraph.getCallsTo(info.op))
    inputs.push_back(
        getUseNode(call.getArgOperands()[index], call->getBlock()));
  return createNode(UniformityLatticeValue(), inputs);
}

/// Returns a node that equals `value`, but has no state if one of the branches
/// that lead to `edge` is known never to take that path.
Node *DependenceGraph::createGates(Node *value, BlockOperand &edge) {
  constexpr unsigned maxGates = 4;
  BlockOperand *currentEdge = &edge;
  for (unsigned step = 0; step < maxGates; ++step) {
    Operation *branch = currentEdge->getOwner();
    if (branch->getNumSuccessors() > 1)
      value = createNode(Transfer::Gate, {value, getSuccessorIndexNode(branch)},
                         0, currentEdge->getOperandNumber());
    if (!branch->getBlock()->hasOneUse())
      break;
    currentEdge = &*branch->getBlock()->use_begin();
  }
  return value;
}

/// Returns the merge of the incoming values of `argument`, which is not in an
/// entry block, and of its sync dependences.
Node *DependenceGraph::buildBlockArgument(BlockArgument argument) {
  Block *block = argument.getOwner();
  SyncDependenceAnalysis &syncDependence =
      callGraph.getSyncDependenceAnalysis(*block->getParent());
  unsigned node = syncDependence.getNode(block);
  bool isHeader = syncDependence.isCycleEntry(block);
  SmallVector<SyncDependenceAnalysis::LabeledEdge, 4> labeledEdges;
  llvm::SmallDenseMap<Value, unsigned, 4> labels;
  SmallVector<BlockOperand *, 4> edges;
  NodeList inputs;
  for (BlockOperand &edge : block->getUses()) {
    unsigned from = syncDependence.getNode(edge.getOwner()->getBlock());
    if (from == noNode)
      continue;
    Value incoming = getIncomingValue(argument, edge);
    if (!incoming)
      return createOpaque(argument);
    inputs.push_back(getUseNode(incoming, block));
    labeledEdges.emplace_back(
        from, labels.try_emplace(incoming, labels.size()).first->second);
    edges.push_back(&edge);
  }
  if (inputs.empty())
    return createNode(UniformityLatticeValue());
  SyncDependenceAnalysis::Branches syncDependences =
      syncDependence.getSyncDependences(node, labeledEdges);
  if (assumptions && !isHeader && !syncDependences.empty())
    for (auto [input, edge] : llvm::zip(inputs, edges))
      input = createGates(input, *edge);
  if (!syncDependences.empty())
    inputs.push_back(getBranchSetNode(syncDependences));
  return createNode(Transfer::Merge, inputs,
                    getTrackedBitWidth(argument.getType()),
                    labeledEdges.size());
}

Node *DependenceGraph::buildValue(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (Node *node = result && assumptions ? buildArithmetic(result) : nullptr)
    return node;
  // Host code has one thread, so every value that a launch captures is uniform.
  FunctionInfo *info = callGraph.getFunctionInfo(value.getParentRegion());
  if (info && info->isHost)
    return createNode(UniformityLatticeValue());

  if (result) {
    Operation *op = result.getOwner();
    std::optional<LaneOpInfo> laneInfo = callGraph.getLaneOpInfo(op);
    if (FunctionInfo *callee = laneInfo ? nullptr : callGraph.getCalleeInfo(op))
      return buildCallResult(result, *callee);
    if (RegionBranchOpInterface branch = getPerThreadRegionBranch(op))
      return buildRegionSuccessorInput(value, branch);
    return laneInfo ? buildOpResult(result, *laneInfo) : createOpaque(result);
  }
  auto argument = cast<BlockArgument>(value);
  if (!argument.getOwner()->isEntryBlock())
    return buildBlockArgument(argument);
  Operation *owner = argument.getOwner()->getParentOp();
  if (info && owner == info->op)
    return buildParameter(argument, *info);
  RegionBranchOpInterface branch = getPerThreadRegionBranch(owner);
  return branch ? buildRegionSuccessorInput(value, branch)
                : createOpaque(value);
}
