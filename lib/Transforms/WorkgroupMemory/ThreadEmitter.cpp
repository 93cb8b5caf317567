//===- ThreadEmitter.cpp - Emits a graph, thread for thread ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ThreadEmitter.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::gpusafe::workgroup {

Value createNodeOp(IntegerBuilder &builder, const GraphNode &node,
                   ValueRange operands) {
  if (node.kind == GraphNode::Add)
    return builder.createAdd(operands[0], operands[1]);
  if (node.kind == GraphNode::Select)
    return builder.createSelect(operands[0], operands[1], operands[2]);
  if (node.kind == GraphNode::Word) {
    int64_t wordCount =
        DataLayout().getTypeSizeInBits(operands[0].getType()) / 32;
    Value words = LLVM::BitcastOp::create(
        builder, VectorType::get(wordCount, node.type), operands[0]);
    return LLVM::ExtractElementOp::create(
        builder, words, builder.createConstant(node.type, node.index));
  }
  if (node.kind == GraphNode::Concat) {
    Type wordType = builder.getI32Type();
    Value words = LLVM::PoisonOp::create(
        builder, VectorType::get(operands.size(), wordType));
    for (auto [index, word] : llvm::enumerate(operands))
      words = LLVM::InsertElementOp::create(
          builder, words, word, builder.createConstant(wordType, index));
    return LLVM::BitcastOp::create(builder, node.type, words);
  }
  assert(node.kind == GraphNode::Op && "expected a node with an op");
  Operation *op = builder.clone(*node.value.getDefiningOp());
  op->setOperands(operands);
  // A lane without a thread may have poison, which `noundef` would make UB.
  op->removeAttr("arg_attrs");
  op->removeAttr("res_attrs");
  return op->getResult(0);
}

Value createPlaceholder(IntegerBuilder &builder, Type type) {
  if (isExchangeableType(type))
    return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  return ub::PoisonOp::create(builder, type);
}

Value createBitcast(IntegerBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return arith::BitcastOp::create(builder, type, value);
}

static bool isIntegerConstant(const GraphNode &node) {
  return node.table && !node.table->table && !isAddressType(node.type);
}

ThreadEmitter::ThreadEmitter(ValueGraph &graph, std::vector<ThreadSet> demand)
    : graph(graph), demand(std::move(demand)), values(1) {
  graph.propagateDemand(this->demand,
                        [&](NodeId node) { return isLeaf(node); });
}

bool ThreadEmitter::isLeaf(NodeId node) const {
  return graph[node].isAvailable || isIntegerConstant(graph[node]);
}

/// Returns the sources of the exchange for `merge`, and appends its operands.
SmallVector<ExchangeSource, 0>
ThreadEmitter::getSources(NodeId merge, SmallVectorImpl<NodeId> &operands) {
  SmallVector<ExchangeSource, 0> sources(graph.getThreadCount());
  for (auto [thread, ref] : llvm::enumerate(graph[merge].sources)) {
    if (!demand[merge][thread] || ref.node == undefinedNode)
      continue;
    if (!llvm::is_contained(operands, ref.node))
      operands.push_back(ref.node);
    sources[thread].operand = llvm::find(operands, ref.node) - operands.begin();
    bool isOwn = ref.index == thread || graph.isUniform(ref.node);
    sources[thread].thread = isOwn ? thread : ref.index;
  }
  return sources;
}

/// Returns whether each thread reads its own value of a single operand.
static bool isIdentityExchange(ArrayRef<ExchangeSource> sources) {
  return llvm::all_of(llvm::seq<unsigned>(sources.size()),
                      [&](unsigned thread) {
                        return !sources[thread].isUsed() ||
                               sources[thread] == ExchangeSource{0, thread};
                      });
}

bool ThreadEmitter::canEmit(
    function_ref<bool(ArrayRef<ExchangeSource>)> isLegalExchange) {
  for (NodeId id : llvm::seq<NodeId>(1, demand.size())) {
    const GraphNode &node = graph[id];
    if (demand[id].none() || isLeaf(id))
      continue;
    // The operands of an affine op may be invalid at its new position.
    if (node.kind == GraphNode::Memory ||
        (node.value && node.value.getDefiningOp<affine::AffineApplyOp>()))
      return false;
    if (node.kind != GraphNode::Merge)
      continue;
    SmallVector<NodeId> operands;
    SmallVector<ExchangeSource, 0> sources = getSources(id, operands);
    if (!isIdentityExchange(sources) &&
        (!isExchangeableType(node.type) || !isLegalExchange(sources)))
      return false;
  }
  return true;
}

Value ThreadEmitter::getValue(IntegerBuilder &builder, NodeId node, Type type) {
  if (!values[node])
    return createPlaceholder(builder, type);
  return createBitcast(builder, values[node], type);
}

void ThreadEmitter::emitUpTo(IntegerBuilder &builder, NodeId end,
                             CreateExchangeFn create) {
  for (NodeId id = values.size(); id < end; ++id) {
    const GraphNode &node = graph[id];
    values.emplace_back();
    if (demand[id].none())
      continue;
    if (isLeaf(id)) {
      values[id] = isIntegerConstant(node)
                       ? builder.createConstant(node.type, node.table->constant)
                       : node.value;
      continue;
    }
    SmallVector<NodeId, 3> operandNodes = node.operands;
    SmallVector<ExchangeSource, 0> sources;
    if (node.kind == GraphNode::Merge)
      sources = getSources(id, operandNodes);
    SmallVector<Value> operands;
    for (auto [index, operand] : llvm::enumerate(operandNodes))
      operands.push_back(
          getValue(builder, operand, graph.getOperandType(id, index)));
    if (node.kind != GraphNode::Merge)
      values[id] = createNodeOp(builder, node, operands);
    else if (!isIdentityExchange(sources))
      values[id] = create(builder, operands, sources);
    else if (!operands.empty())
      values[id] = operands[0];
  }
}

} // namespace mlir::gpusafe::workgroup
