//===- BuildThreadOpNodes.cpp - Nodes for IDs, collectives and loads ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// These ops are the sources of divergence. With assumptions, an ID or a size
// gets an exact lattice value from the launch configuration. In a block of 32
// by 8:
//
//   %y = gpu.thread_id y      // known: 32 times 0, 32 times 1, ...
//   %b = gpu.block_id x       // a non-negative base with the mask 0x3ff
//   %d = gpu.block_dim x      // the constant 32

#include "DependenceGraph.h"
#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

DependenceGraph::NodeList DependenceGraph::getUseNodes(ValueRange values,
                                                       Operation *user) {
  NodeList uses;
  for (Value value : values)
    uses.push_back(getUseNode(value, user->getBlock()));
  return uses;
}

/// Returns the node of `operand`, converted to 32 bits.
Node *DependenceGraph::getLaneOperandNode(LaneOperand operand,
                                          Operation *user) {
  if (!operand.value)
    return createConstant(*operand.literal, 32);
  unsigned width = getTrackedBitWidth(operand.value.getType());
  return createCast(getUseNode(operand.value, user->getBlock()),
                    width ? width : 32, 32, /*isSigned=*/false);
}

Node *DependenceGraph::createWithUniformity(Uniformity level, Value source,
                                            ArrayRef<Node *> inputs) {
  dependsOnSubgroupSize |= level == Uniformity::Subgroup;
  return createNode(
      UniformityLatticeValue::getUnknown(getInvariantMask(level, subgroupSize),
                                         source),
      level == Uniformity::Divergent ? ArrayRef<Node *>() : inputs);
}

Node *DependenceGraph::createOpaque(Value source, ArrayRef<Node *> inputs) {
  bool isOptimistic = assumptions && assumptions->isOptimistic;
  Node *node = createWithUniformity(isOptimistic ? Uniformity::Uniform
                                                 : Uniformity::Divergent,
                                    source, inputs);
  node->state.mayImproveAfterInlining =
      source && (isa<BaseMemRefType, LLVM::LLVMPointerType>(source.getType()));
  return node;
}

UniformityLatticeValue DependenceGraph::getLaneIdState(Value source) {
  dependsOnSubgroupSize = true;
  return UniformityLatticeValue::getKnown(
      assumptions->tables.getThreadIndex(1, subgroupSize, 32), source);
}

/// Returns the node of `value`, which is an ID or a size of `kind`, or null if
/// the assumptions add nothing to its uniformity.
Node *DependenceGraph::buildIdOrSize(Value value, LaneOpKind kind,
                                     unsigned variant) {
  const LaunchConfig &launch = assumptions->launch;
  ThreadTables &tables = assumptions->tables;
  unsigned width = getTrackedBitWidth(value.getType());
  if (!width || (kind <= LaneOpKind::GridSize && variant >= anyDimension) ||
      (assumptions->isStrict && !launch.block))
    return nullptr;
  dependsOnSubgroupSize |= kind > LaneOpKind::LinearThreadId;
  auto getUnknownIdOrSize = [&](InvariantIdMask invariantMask,
                                unsigned multiple = 1) {
    UniformityLatticeValue state =
        UniformityLatticeValue::getUnknown(invariantMask, value);
    state.dataInvariantMask = gridInvariantMask;
    state.isNonNegative = !assumptions->isStrict;
    state.dependsOnBlockId = kind == LaneOpKind::BlockId;
    state.dependsOnBlockSize =
        kind != LaneOpKind::BlockId && kind != LaneOpKind::GridSize;
    state.alignment = llvm::countr_zero(multiple);
    return state;
  };
  auto createThreadIndex = [&](unsigned divisor, unsigned modulus) {
    return createNode(UniformityLatticeValue::getKnown(
        tables.getThreadIndex(divisor, modulus, width), value));
  };
  // In a block of unknown size, a table is indexed by the x index. The y and z
  // indices are uniform in a subgroup, because each row has whole subgroups.
  auto createRowIndex = [&](unsigned multiple) {
    UniformityLatticeValue state = getUnknownIdOrSize(
        (gridInvariantMask & ~workgroupInvariantMask) | (subgroupSize - 1),
        multiple);
    state.dependsOnRowIndex = true;
    return createNode(state);
  };
  auto buildOtherKind = [&](LaneOpKind kind) {
    return buildIdOrSize(value, kind, variant);
  };

  switch (kind) {
  case LaneOpKind::ThreadId:
    if (!launch.block)
      return variant ? createRowIndex(1)
                     : createThreadIndex(1, maxBlockThreads);
    return createThreadIndex(
        llvm::product_of(ArrayRef(*launch.block).take_front(variant), 1u),
        (*launch.block)[variant]);
  case LaneOpKind::BlockSize:
    if (launch.block)
      return createConstant((*launch.block)[variant], width);
    return createNode(
        getUnknownIdOrSize(gridInvariantMask, variant ? 1 : subgroupSize));
  case LaneOpKind::BlockId: {
    // The optimistic mode assumes that a cluster of unknown size extends only
    // along x.
    bool isFlat = launch.cluster ? (*launch.cluster)[variant] == 1
                                 : variant && assumptions->isOptimistic;
    return createNode(getUnknownIdOrSize(isFlat ? clusterInvariantMask
                                                : workgroupInvariantMask));
  }
  case LaneOpKind::GridSize:
    return createNode(getUnknownIdOrSize(gridInvariantMask));
  case LaneOpKind::GlobalId:
    return createNode(IntOp::Add,
                      createNode(IntOp::Mul,
                                 buildOtherKind(LaneOpKind::BlockId),
                                 buildOtherKind(LaneOpKind::BlockSize), width),
                      buildOtherKind(LaneOpKind::ThreadId), width);
  case LaneOpKind::LinearThreadId:
    return launch.block
               ? createThreadIndex(1, maxBlockThreads)
               : createNode(IntOp::Add, createThreadIndex(1, maxBlockThreads),
                            createRowIndex(subgroupSize), width);
  case LaneOpKind::SubgroupId:
    return launch.block ? createThreadIndex(subgroupSize, maxBlockThreads)
                        : createNode(getUnknownIdOrSize(subgroupSize - 1));
  case LaneOpKind::SubgroupCount:
    return launch.block
               ? createConstant(
                     llvm::divideCeil(launch.getThreadCount(), subgroupSize),
                     width)
               : createNode(getUnknownIdOrSize(gridInvariantMask));
  case LaneOpKind::SubgroupSize:
    return createConstant(subgroupSize, width);
  case LaneOpKind::SubgroupRegister:
    return createWithUniformity(Uniformity::Subgroup, value);
  case LaneOpKind::LaneId:
    return createThreadIndex(1, subgroupSize);
  case LaneOpKind::LaneMask:
    return createNode(UniformityLatticeValue::getKnown(
        tables.build(width,
                     [&](unsigned thread) {
                       uint64_t laneBit = uint64_t(1) << thread % subgroupSize;
                       return (variant & Lower ? laneBit - 1 : 0) |
                              (variant & Same ? laneBit : 0) |
                              (variant & Higher ? -laneBit << 1 : 0);
                     }),
        value));
  default:
    return nullptr;
  }
}

/// Returns a node that is uniform in a cluster if `op` divides a block ID by a
/// multiple of the cluster size, and otherwise null.
Node *DependenceGraph::buildClusterIndex(Operation *op, IntOp division) {
  const std::optional<Dimensions> &cluster = assumptions->launch.cluster;
  if ((!cluster && !assumptions->isOptimistic) || division < IntOp::LShr ||
      division > IntOp::FloorDiv)
    return nullptr;
  Operation *blockId = stripCasts(op->getOperand(0)).getDefiningOp();
  std::optional<LaneOpInfo> laneInfo =
      blockId ? callGraph.getLaneOpInfo(blockId) : std::nullopt;
  uint64_t divisor =
      getIntConstant(op->getOperand(1)).value_or(APInt()).getLimitedValue();
  if (division <= IntOp::AShr)
    divisor = uint64_t(1) << std::min<uint64_t>(divisor, 32);
  if (!laneInfo || laneInfo->kind != LaneOpKind::BlockId ||
      laneInfo->variant >= anyDimension || !divisor ||
      (cluster && divisor % (*cluster)[laneInfo->variant]))
    return nullptr;
  Node *node = createWithUniformity(Uniformity::Cluster, blockId->getResult(0));
  node->state.dependsOnBlockId = true;
  node->state.isNonNegative = true;
  node->state.dataInvariantMask = gridInvariantMask;
  return node;
}

/// Returns the initializer of the constant global that `load` reads as a whole,
/// or null. AMD's device libraries keep the wave size in one.
static IntegerAttr matchConstantGlobalLoad(DeviceCallGraph &callGraph,
                                           LLVM::LoadOp load) {
  auto address = load.getAddr().getDefiningOp<LLVM::AddressOfOp>();
  auto global = dyn_cast_if_present<LLVM::GlobalOp>(
      address ? callGraph.lookupSymbol(load, address.getGlobalNameAttr())
              : nullptr);
  if (!global || !global.getConstant() || global.getExternallyInitialized() ||
      global.getType() != load.getType() ||
      !getTrackedBitWidth(load.getType()) ||
      llvm::is_contained({LLVM::Linkage::Weak, LLVM::Linkage::Linkonce},
                         global.getLinkage()))
    return nullptr;
  return dyn_cast_if_present<IntegerAttr>(global.getValueOrNull());
}

Node *DependenceGraph::buildLoad(OpResult result, const LaneOpInfo &laneInfo) {
  Operation *op = result.getOwner();
  NodeList operands = getUseNodes(op->getOperands(), op);
  if (!assumptions)
    return createWithUniformity(loads.getUniformity(op, laneInfo), result,
                                operands);
  bool isStrict = assumptions->isStrict;
  if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
    // The last block of an OpenCL launch may be smaller than the others.
    if (std::optional<unsigned> dimension =
            isStrict ? std::nullopt : matchBlockSizeLoad(callGraph, load))
      return buildIdOrSize(result, LaneOpKind::BlockSize, *dimension);
    if (IntegerAttr constant = matchConstantGlobalLoad(callGraph, load))
      return createConstant(constant.getValue().getLimitedValue(),
                            getTrackedBitWidth(load.getType()));
  }

  if (laneInfo.kind == LaneOpKind::VolatileOrAtomicLoad && !isStrict &&
      loads.isUnclobberedAssumingFences(op))
    return createWithUniformity(Uniformity::Workgroup, result, operands);
  std::optional<MemoryLocation::Space> space =
      laneInfo.kind == LaneOpKind::VolatileOrAtomicLoad
          ? std::nullopt
          : loads.getLoadedSpace(op, laneInfo);
  if (!space)
    return createOpaque(result,
                        laneInfo.kind == LaneOpKind::VolatileOrAtomicLoad
                            ? ArrayRef(operands)
                            : ArrayRef<Node *>());
  // Without data races, no write separates two converged loads of one address.
  // An acquire may order a write between them, unless a barrier follows it.
  AcquireOrderingAnalysis::Ordering order =
      space == MemoryLocation::Constant ? AcquireOrderingAnalysis::NoAcquire
                                        : assumptions->acquires.getOrdering(op);
  if (space == MemoryLocation::Private ||
      order == AcquireOrderingAnalysis::AfterAcquire ||
      (isStrict && space == MemoryLocation::Unknown)) {
    Node *node = createOpaque(result, operands);
    const FunctionInfo *info = callGraph.getFunctionInfo(op);
    node->state.mayImproveAfterInlining =
        space == MemoryLocation::Private || !info || !info->calls.empty();
    return node;
  }
  bool isGlobal =
      space == MemoryLocation::Constant || space == MemoryLocation::Global;
  // A load is uniform beyond its workgroup only if it reads global memory and
  // no acquire precedes it.
  bool isSpaceOrOrderUnknown =
      space == MemoryLocation::Unknown ||
      (isGlobal && order != AcquireOrderingAnalysis::NoAcquire);
  bool isGridUniform =
      isSpaceOrOrderUnknown ? assumptions->isOptimistic : isGlobal;
  Node *node = createWithUniformity(isGridUniform ? Uniformity::Uniform
                                                  : Uniformity::Workgroup,
                                    result, operands);
  node->transfer = Transfer::Data;
  return node;
}

/// Returns the node that the assumptions and the kind of its op give `result`,
/// or null if they add nothing to `laneInfo.uniformity`.
Node *DependenceGraph::buildByLaneOpKind(OpResult result,
                                         const LaneOpInfo &laneInfo) {
  Operation *op = result.getOwner();
  unsigned variant = laneInfo.variant;
  switch (laneInfo.kind) {
  case LaneOpKind::Unknown:
    // This is an assumption, because a function that reads a thread ID does not
    // access memory either.
    if (!assumptions->isStrict &&
        isPureDeclaration(callGraph.resolveCallee(op)))
      return createWithUniformity(Uniformity::Uniform, result,
                                  getUseNodes(op->getOperands(), op));
    return createOpaque(result);
  case LaneOpKind::PerThread:
  case LaneOpKind::Atomic:
    return createWithUniformity(Uniformity::Divergent, result);
  case LaneOpKind::Shuffle:
    // AMD defines the result of reading an inactive lane, so strict mode cannot
    // assume that the source lane is active.
    return assumptions->isStrict && variant == ByteAddress
               ? nullptr
               : buildShuffle(result, laneInfo);
  case LaneOpKind::Broadcast:
    if (!laneInfo.value.value)
      return nullptr;
    return createNode(Transfer::Broadcast,
                      {getUseNode(laneInfo.value.value, op->getBlock()),
                       createWithUniformity(Uniformity::Subgroup, result)});
  case LaneOpKind::CountLowerLanes: {
    std::optional<APInt> mask = getIntConstant(laneInfo.value.value);
    if (!mask || !mask->isAllOnes())
      return createWithUniformity(Uniformity::Divergent, result);
    Node *lowerLaneCount =
        createNode(IntOp::Sub, createNode(getLaneIdState(result)),
                   createConstant(variant, 32), 32);
    lowerLaneCount = createNode(
        IntOp::SMin,
        createNode(IntOp::SMax, lowerLaneCount, createConstant(0, 32), 32),
        createConstant(32, 32), 32);
    return createNode(IntOp::Add, lowerLaneCount,
                      getLaneOperandNode(laneInfo.lane, op), 32);
  }
  default:
    if (laneInfo.kind < LaneOpKind::ThreadId ||
        laneInfo.kind > LaneOpKind::SubgroupRegister)
      return nullptr;
    // OpenCL adds an offset to a global id, and its last block may be smaller.
    if (assumptions->isStrict &&
        (!assumptions->launch.block ||
         (variant == anyDimension && laneInfo.kind != LaneOpKind::ThreadId)))
      return createWithUniformity(laneInfo.uniformity, result,
                                  getUseNodes(op->getOperands(), op));
    if (laneInfo.kind > LaneOpKind::GridSize || variant != anyDimension ||
        !laneInfo.value.value)
      return buildIdOrSize(result, laneInfo.kind, variant);
    // A library function takes the dimension as its operand.
    Node *dimension = getLaneOperandNode(laneInfo.value, op);
    Node *node = createWithUniformity(laneInfo.uniformity, result, dimension);
    for (unsigned candidate : llvm::seq(anyDimension))
      if (Node *known = buildIdOrSize(result, laneInfo.kind, candidate))
        node = createNode(Transfer::Select,
                          {createNode(IntOp::Eq, dimension,
                                      createConstant(candidate, 32), 32),
                           known, node},
                          getTrackedBitWidth(result.getType()));
    return node;
  }
}

Node *DependenceGraph::buildOpResult(OpResult result,
                                     const LaneOpInfo &laneInfo) {
  if (Node *node = assumptions ? buildByLaneOpKind(result, laneInfo) : nullptr)
    return node;
  if (laneInfo.uniformity == Uniformity::Divergent && !laneInfo.collective)
    return buildLoad(result, laneInfo);
  Node *node =
      createWithUniformity(laneInfo.uniformity, result,
                           getUseNodes(laneInfo.inputs, result.getOwner()));
  if (laneInfo.collective)
    node->transfer = Transfer::Data;
  return node;
}
