//===- ValueGraph.cpp - The values of all threads of a block --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ValueGraph.h"
#include "../Utils/PureOps.h"
#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::workgroup {

bool isExchangeableType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() == 1 && !vector.isScalable() &&
           vector.getElementType().isIntOrFloat() &&
           vector.getElementTypeBitWidth() % 8 == 0;
  return type.isSignlessIntOrIndexOrFloat();
}

ValueGraph::ValueGraph(KernelAnalysis &analysis, Dimensions blockSize)
    : analysis(analysis), blockSize(blockSize),
      tables(blockSize[0] * blockSize[1] * blockSize[2]), nodes(1) {
  for (unsigned thread : llvm::seq(getThreadCount()))
    allThreads.set(thread);
}

NodeId ValueGraph::addNode(GraphNode node) {
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

unsigned ValueGraph::getTableWidth(Type type) const {
  if (isAddressType(type))
    return 64;
  if (type.isIndex())
    return analysis.context.getIndexWidth();
  return type.isInteger() && type.getIntOrFloatBitWidth() <= 64
             ? type.getIntOrFloatBitWidth()
             : 0;
}

NodeId ValueGraph::getNode(Value value, unsigned depth) {
  constexpr unsigned maxDepth = 24;
  if (auto entry = bindings.find(value); entry != bindings.end())
    return entry->second;
  std::optional<NodeId> node;
  Operation *op = value.getDefiningOp();
  // A float is not derived again, since fast math may give another result.
  if (op && depth < maxDepth && getTableWidth(value.getType()))
    node = createOp(op, /*isAvailable=*/true, depth + 1);
  if (!node) {
    node = addNode({GraphNode::Input, value.getType(), value, true});
    if (std::optional<unsigned> buffer = analysis.findBuffer(value))
      nodes[*node].table = ThreadOffsets{BufferAddress{*buffer, 0}.encode()};
  }
  bindings[value] = *node;

  if (auto argument = dyn_cast<BlockArgument>(value);
      argument && depth < maxDepth && !nodes[*node].table)
    nodes[*node].table = getCommonIncomingTable(argument, depth + 1);
  return *node;
}

/// Returns the table that `argument` has on each edge to its block. LLVM's PRE
/// creates such arguments, for example of the block size.
std::optional<ThreadOffsets>
ValueGraph::getCommonIncomingTable(BlockArgument argument, unsigned depth) {
  Block *block = argument.getOwner();
  if (!getTableWidth(argument.getType()))
    return std::nullopt;
  std::optional<ThreadOffsets> common;
  for (BlockOperand &edge : block->getUses()) {
    auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
    if (!branch)
      return std::nullopt;
    // A value from a back edge may be bound to one iteration of a simulation.
    Value incoming = branch.getSuccessorOperands(
        edge.getOperandNumber())[argument.getArgNumber()];
    if (!incoming ||
        analysis.dominance.dominates(block, incoming.getParentBlock()))
      return std::nullopt;
    std::optional<ThreadOffsets> table = nodes[getNode(incoming, depth)].table;
    if (!table || (common && common != table))
      return std::nullopt;
    common = table;
  }
  return common;
}

static bool isDivision(Operation *op) { return getIntOp({}, op).has_value(); }

bool ValueGraph::isCandidateOp(KernelAnalysis &analysis, Operation *op) {
  if (op->getNumResults() != 1 || op->getNumRegions())
    return false;
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return matchBlockSizeLoad(analysis.callGraph, load).has_value();
  if (isa<LLVM::AddressOfOp, memref::AssumeAlignmentOp, memref::GetGlobalOp,
          memref::DimOp>(op) ||
      isDivision(op) ||
      ScalarOp::match(op->getResult(0)).opcode != Opcode::Unknown ||
      analysis.isPureInstruction(op))
    return true;
  using enum LaneOpKind;
  std::optional<LaneOpInfo> info = analysis.callGraph.getLaneOpInfo(op);
  if (info && (info->collective || info->kind != None))
    return llvm::is_contained({ThreadId, BlockId, BlockSize, GridSize,
                               LinearThreadId, LaneId, SubgroupSize},
                              info->kind);
  return isMemoryEffectFree(op) && !isUnsafeToSpeculate(op) &&
         !isa<LLVM::InlineAsmOp, CallOpInterface, memref::ViewOp>(op) &&
         llvm::is_contained({"affine", "arith", "index", "llvm", "math",
                             "memref", "ub", "vector"},
                            op->getName().getDialectNamespace());
}

/// Turns a choice whose condition has a table into a `Merge`. A logical `and`
/// or `or` is such a choice too, and then has a constant in some threads.
std::optional<NodeId> ValueGraph::simplifyChoice(const GraphNode &node) {
  Opcode opcode = ScalarOp::match(node.value).opcode;
  ArrayRef<NodeId> operands = node.operands;
  if (opcode == Opcode::Select && nodes[operands[0]].table)
    return createMerge(getThreadsWhere(operands[0], true), operands[1],
                       operands[2]);
  if ((opcode != Opcode::And && opcode != Opcode::Or) ||
      !node.type.isInteger(1))
    return std::nullopt;
  for (unsigned side : {0, 1})
    if (nodes[operands[side]].table)
      return createMerge(getThreadsWhere(operands[side], opcode == Opcode::Or),
                         operands[side], operands[1 - side]);
  return std::nullopt;
}

std::optional<NodeId> ValueGraph::createOp(Operation *op, bool isAvailable,
                                           unsigned depth) {
  if (!isCandidateOp(analysis, op))
    return std::nullopt;
  Value result = op->getResult(0);
  GraphNode node = {GraphNode::Op, result.getType(), result, isAvailable};
  node.table = evaluateIdOrSize(op);
  if (node.table && !node.table->table)
    return createConstant(node.type, node.table->constant);
  for (Value operand : op->getOperands())
    node.operands.push_back(getNode(operand, depth));
  if (isDivision(op)) {
    std::optional<ThreadOffsets> divisor = nodes[node.operands[1]].table;
    if (!divisor || divisor->table ||
        llvm::SignExtend64(divisor->constant, getTableWidth(node.type)) <= 0)
      return std::nullopt;
  }
  if (!node.table && getTableWidth(node.type))
    node.table =
        isAddressType(node.type) ? evaluateAddress(op) : evaluateInteger(op);
  if (node.table)
    return addNode(std::move(node));

  if (!isAvailable || node.type.isInteger(1))
    if (std::optional<NodeId> merge = simplifyChoice(node))
      return merge;
  // These are valid, or right, only where the source has them.
  std::optional<LaneOpInfo> info = analysis.callGraph.getLaneOpInfo(op);
  LaneOpKind kind = info ? info->kind : LaneOpKind::None;
  if (isa<affine::AffineDialect>(op->getDialect()) ||
      (isa<memref::DimOp>(op) && !isPure(op)) ||
      isa<memref::AssumeAlignmentOp>(op) ||
      (kind != LaneOpKind::None && kind != LaneOpKind::BlockId &&
       kind != LaneOpKind::GridSize))
    return std::nullopt;
  if (isAvailable && (isa<LLVM::FreezeOp>(op) ||
                      llvm::any_of(op->getOperandTypes(), [&](Type type) {
                        return !getTableWidth(type);
                      })))
    return std::nullopt;
  return addNode(std::move(node));
}

NodeId ValueGraph::createConstant(Type type, uint64_t value) {
  GraphNode node = {GraphNode::Constant, type};
  node.table = ThreadOffsets{
      value & llvm::maskTrailingOnes<uint64_t>(getTableWidth(type))};
  return addNode(std::move(node));
}

NodeId ValueGraph::createAdd(NodeId lhs, NodeId rhs) {
  GraphNode node = {GraphNode::Add, nodes[lhs].type};
  node.operands = {lhs, rhs};
  node.table = tables.apply(IntOp::Add, *nodes[lhs].table, *nodes[rhs].table,
                            getTableWidth(node.type));
  return addNode(std::move(node));
}

NodeId ValueGraph::createSelect(NodeId condition, NodeId ifTrue,
                                NodeId ifFalse) {
  if (ifTrue == undefinedNode)
    return ifFalse;
  if (ifFalse == undefinedNode || ifTrue == ifFalse)
    return ifTrue;
  GraphNode node = {GraphNode::Select, nodes[ifTrue].type};
  node.operands = {condition, ifTrue, ifFalse};
  return addNode(std::move(node));
}

NodeId ValueGraph::createMerge(Type type, std::vector<ValueRef> sources) {
  assert(sources.size() == getThreadCount() && "expected one for each thread");
  auto isDefined = [](ValueRef ref) { return ref.node != undefinedNode; };
  auto first = llvm::find_if(sources, isDefined);
  if (first == sources.end())
    return undefinedNode;
  bool isIdentity = nodes[first->node].kind != GraphNode::Memory &&
                    nodes[first->node].type == type;
  bool hasTable = getTableWidth(type) != 0;
  for (auto [thread, ref] : llvm::enumerate(sources)) {
    if (!isDefined(ref))
      continue;
    isIdentity &= ref == ValueRef{first->node, unsigned(thread)};
    hasTable = hasTable && nodes[ref.node].table;
  }
  if (isIdentity)
    return first->node;

  GraphNode node = {GraphNode::Merge, type};
  if (hasTable)
    node.table = tables.build(getTableWidth(type), [&](unsigned thread) {
      return *getConstant(isDefined(sources[thread]) ? sources[thread]
                                                     : *first);
    });
  node.sources = std::move(sources);
  return addNode(std::move(node));
}

NodeId ValueGraph::createMerge(const ThreadSet &threads, NodeId inside,
                               NodeId outside) {
  if (threads.none() || inside == undefinedNode || inside == outside)
    return outside;
  if (threads == allThreads || outside == undefinedNode)
    return inside;
  std::vector<ValueRef> sources;
  for (unsigned thread : llvm::seq(getThreadCount()))
    sources.push_back(resolve(threads[thread] ? inside : outside, thread));
  return createMerge(nodes[inside].type, std::move(sources));
}

NodeId ValueGraph::createWord(NodeId operand, unsigned index) {
  if (operand == undefinedNode)
    return undefinedNode;
  if (nodes[operand].kind == GraphNode::Concat)
    return nodes[operand].operands[index];
  GraphNode node = {GraphNode::Word,
                    IntegerType::get(nodes[operand].type.getContext(), 32)};
  node.operands = {operand};
  node.index = index;
  return addNode(std::move(node));
}

NodeId ValueGraph::createConcat(Type type, ArrayRef<NodeId> words) {
  GraphNode node = {GraphNode::Concat, type};
  llvm::append_range(node.operands, words);
  return addNode(std::move(node));
}

NodeId ValueGraph::getMemoryNode(unsigned buffer) {
  NodeId &node = memoryNodes[buffer];
  if (node == undefinedNode) {
    node = addNode({GraphNode::Memory});
    nodes[node].index = buffer;
  }
  return node;
}

Type ValueGraph::getOperandType(NodeId id, unsigned index) const {
  const GraphNode &node = nodes[id];
  if (node.kind == GraphNode::Op)
    return node.value.getDefiningOp()->getOperand(index).getType();
  if (node.kind == GraphNode::Word)
    return nodes[node.operands[0]].type;
  if (node.kind == GraphNode::Concat)
    return IntegerType::get(node.type.getContext(), 32);
  if (node.kind == GraphNode::Select && index == 0)
    return IntegerType::get(node.type.getContext(), 1);
  return node.type;
}

ValueRef ValueGraph::resolve(NodeId node, unsigned thread) const {
  if (node == undefinedNode)
    return {};
  return nodes[node].kind == GraphNode::Merge ? nodes[node].sources[thread]
                                              : ValueRef{node, thread};
}

std::optional<uint64_t> ValueGraph::getConstant(ValueRef ref) const {
  const GraphNode &node = nodes[ref.node];
  if (!node.table)
    return std::nullopt;
  return node.table->getValue(ref.index, getTableWidth(node.type));
}

ThreadSet ValueGraph::getThreadsWhere(NodeId condition, bool expected) {
  if (std::optional<ThreadOffsets> table = nodes[condition].table)
    return tables.getThreadsWithValue(*table, 1, expected);
  ThreadSet threads;
  for (auto [thread, ref] : llvm::enumerate(nodes[condition].sources))
    threads[thread] = getConstant(ref) == uint64_t(expected);
  return threads;
}

ThreadSet ValueGraph::getExecutingThreads(Operation *op) {
  auto [entry, isNew] = executingThreads.try_emplace(op->getBlock());
  if (!isNew)
    return entry->second;
  ThreadSet threads = allThreads;
  auto requireCondition = [&](Value condition, bool expected) {
    threads &= ~getThreadsWhere(getNode(condition), !expected);
  };
  Region *region = op->getParentRegion();
  for (Block *block = op->getBlock(); !block->isEntryBlock();) {
    Block *predecessor = block->getSinglePredecessor();
    if (predecessor && isConditionalBranch(&predecessor->back()))
      requireCondition(predecessor->back().getOperand(0),
                       predecessor->getSuccessor(0) == block);
    auto *treeNode = analysis.dominance.getNode(block);
    if (!treeNode)
      break;
    block = treeNode->getIDom()->getBlock();
  }
  Operation *parent = region->getParentOp();
  if (auto ifOp = dyn_cast<scf::IfOp>(parent))
    requireCondition(ifOp.getCondition(), region == &ifOp.getThenRegion());
  if (parent != analysis.context.getKernel())
    threads &= getExecutingThreads(parent);
  executingThreads[op->getBlock()] = threads;
  return threads;
}

ThreadSet ValueGraph::getDemandingThreads(OpOperand &use, unsigned depth) {
  constexpr unsigned maxDepth = 6;
  Operation *user = use.getOwner();
  if (isa<LLVM::DbgValueOp>(user))
    return {};
  // `successor` is the only value through which `user` has an effect.
  Value successor;
  if (auto branch = dyn_cast<BranchOpInterface>(user))
    successor = branch.getSuccessorBlockArgument(use.getOperandNumber())
                    .value_or(nullptr);
  else if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
    successor = user->getParentOp()->getResult(use.getOperandNumber());
  else if (isCandidateOp(analysis, user) && !isDivision(user))
    successor = user->getResult(0);
  if (!successor || depth == maxDepth ||
      llvm::hasNItemsOrMore(successor.getUses(), 5))
    return getExecutingThreads(user);
  ThreadSet threads;
  for (OpOperand &nextUse : successor.getUses())
    threads |= getDemandingThreads(nextUse, depth + 1);
  return threads & getExecutingThreads(user);
}

bool ValueGraph::isUniform(NodeId id) {
  const GraphNode &node = nodes[id];
  if (node.table)
    return !node.table->table;
  if (node.kind == GraphNode::Merge || node.kind == GraphNode::Memory)
    return false;
  if (auto entry = uniformNodes.find(id); entry != uniformNodes.end())
    return entry->second;
  bool result = node.kind == GraphNode::Input
                    ? analysis.isUniform(node.value)
                    : llvm::all_of(node.operands, [&](NodeId operand) {
                        return isUniform(operand);
                      });
  uniformNodes[id] = result;
  return result;
}

void ValueGraph::propagateDemand(std::vector<ThreadSet> &demand,
                                 function_ref<bool(NodeId)> isLeaf) const {
  for (NodeId id = demand.size() - 1; id != undefinedNode; --id) {
    if (demand[id].none() || isLeaf(id))
      continue;
    for (NodeId operand : nodes[id].operands)
      demand[operand] |= demand[id];
    for (auto [thread, ref] : llvm::enumerate(nodes[id].sources)) {
      bool isMemory = nodes[ref.node].kind == GraphNode::Memory;
      if (demand[id][thread])
        demand[ref.node].set(isMemory ? 0 : ref.index);
    }
  }
}

} // namespace mlir::gpusafe::workgroup
