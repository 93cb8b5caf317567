//===- Solver.cpp - Demand-driven fixed-point solver ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A query searches depth-first from its node, builds each node that it reaches,
// and evaluates it in postorder. A node with an unsolved input, which is on a
// cycle or depends on one, subscribes to that input and is evaluated again
// whenever it changes. For
//
//   ^loop(%i: i32):
//     %next = arith.addi %i, %c64 : i32
//     cf.cond_br %p, ^loop(%next : i32), ^exit
//
// entered with 0, %i goes from no state to the constant 0, and then to a
// uniform base with alignment 6. Every cycle passes through a merge, whose
// state only rises in a lattice of finite height, so the iteration terminates.

#include "DependenceGraph.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

GPUSAFE_STATISTIC(numSolvedNodes, "uniformity",
                  "Number of dependence graph nodes solved");
GPUSAFE_STATISTIC(numIteratedNodes, "uniformity",
                  "Number of nodes that needed fixed-point iteration");

void Node::print(raw_ostream &os) const {
  static constexpr StringLiteral transferNames[] = {
      "Function", "Data",       "Merge",      "Gate",    "Call",
      "Binary",   "ZeroExtend", "SignExtend", "Select",  "MostUniform",
      "Switch",   "Broadcast",  "SourceLane", "Shuffle", "Butterfly"};
  static_assert(std::size(transferNames) == size_t(Transfer::Butterfly) + 1);
  os << transferNames[size_t(transfer)];
  if (transfer == Transfer::Binary)
    os << ' ' << stringifyIntOp(op);
  os << " with " << inputs.size()
     << (inputs.size() == 1 ? " input: " : " inputs: ");
  if (hasState)
    os << state;
  else
    os << "unreachable";
}

DependenceGraph::DependenceGraph(
    DeviceCallGraph &callGraph,
    const std::optional<UniformityAssumptions> &assumptions)
    : callGraph(callGraph), assumptions(assumptions),
      subgroupSize(assumptions ? assumptions->launch.subgroupSize
                               : maxSubgroupSize),
      loads(callGraph), isSummary(assumptions.has_value()) {
  assert(llvm::isPowerOf2_32(subgroupSize) &&
         "expected a subgroup size that is a power of two");
  if (assumptions)
    transferFunctions.emplace(assumptions->tables, assumptions->isStrict);
}

void *DependenceGraph::allocateNode() {
  return recycledNode ? std::exchange(recycledNode, nullptr)
                      : allocator.Allocate<Node>();
}

Node *DependenceGraph::getOrCreateNode(const void *anchor, Node::Kind kind) {
  // Each anchor occupies at least 8 bytes, so the kind and the summary flag fit
  // into the address. Unlike hashing a tuple, this keeps the map's locality.
  Node *&node =
      nodes[static_cast<const char *>(anchor) + size_t(2) * kind + isSummary];
  if (!node)
    node = new (allocateNode()) Node{anchor, kind, isSummary};
  return node;
}

Node *DependenceGraph::getValueNode(Value value) {
  return getOrCreateNode(value.getAsOpaquePointer(), Node::ValueNode);
}

Node *DependenceGraph::getSuccessorIndexNode(Operation *op) {
  return getOrCreateNode(op, Node::SuccessorIndexNode);
}

Node *
DependenceGraph::getBranchSetNode(SyncDependenceAnalysis::Branches branches) {
  assert(!branches.empty() && "expected at least one branch");
  if (branches.size() == 1)
    return getSuccessorIndexNode(branches.front());
  Node *node = getOrCreateNode(static_cast<const void *>(branches.data()),
                               Node::BranchSetNode);
  node->count = branches.size();
  return node;
}

Node *DependenceGraph::createNode(Transfer transfer, ArrayRef<Node *> inputs,
                                  unsigned width, unsigned count) {
  auto *node = new (allocateNode())
      Node{nullptr, Node::AuxiliaryNode, isSummary, Node::Built, transfer};
  node->width = width ? width : 64;
  node->count = count;
  if (!inputs.empty())
    node->inputs = inputs.copy(allocator);
  return node;
}

Node *DependenceGraph::createNode(const UniformityLatticeValue &state,
                                  ArrayRef<Node *> inputs) {
  Node *node = createNode(Transfer::Function, inputs);
  node->state = state;
  if (inputs.empty()) {
    node->hasState = true;
    node->phase = Node::Solved;
  }
  return node;
}

Node *DependenceGraph::createNode(IntOp op, Node *lhs, Node *rhs,
                                  unsigned width) {
  Node *node = createNode(Transfer::Binary, {lhs, rhs}, width);
  node->op = op;
  return node;
}

Node *DependenceGraph::createConstant(uint64_t value, unsigned width) {
  return createNode(UniformityLatticeValue::getKnown(
      {value & llvm::maskTrailingOnes<uint64_t>(width)}));
}

/// Gives `node` its transfer function and its inputs.
void DependenceGraph::buildNode(Node &node) {
  llvm::SaveAndRestore summaryMode(isSummary, node.isSummary);
  Node *definition = nullptr;
  if (node.kind == Node::ValueNode) {
    definition = buildValue(Value::getFromOpaquePointer(node.anchor));
  } else if (node.kind == Node::SuccessorIndexNode) {
    definition = buildSuccessorIndex(
        static_cast<Operation *>(const_cast<void *>(node.anchor)));
  } else {
    SyncDependenceAnalysis::Branches branches(
        static_cast<Operation *const *>(node.anchor), node.count);
    definition = createNode(UniformityLatticeValue(),
                            llvm::map_to_vector(branches, [&](Operation *op) {
                              return getSuccessorIndexNode(op);
                            }));
  }
  // An auxiliary node has no other user yet, so `node` can take over its
  // contents. Any other node is wrapped in an identity.
  if (definition->kind != Node::AuxiliaryNode)
    definition = createNode(Transfer::Gate, definition);
  Node::Kind kind = node.kind;
  node = *definition;
  node.kind = kind;
  recycledNode = definition;
}

/// Evaluates `node`, and enqueues its users if its state changes.
void DependenceGraph::updateNode(Node &node) {
  std::optional<UniformityLatticeValue> state = evaluate(node);
  if (!state || (node.hasState && !state->differsFrom(node.state)))
    return;
  node.state = *state;
  node.hasState = true;
  for (Node::User *user = node.users; user; user = user->next) {
    if (user->node->phase != Node::Evaluated || user->node->isQueued)
      continue;
    user->node->isQueued = true;
    worklist.push_back(user->node);
  }
}

void DependenceGraph::drainWorklist() {
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds nodes.
  for (size_t i = 0; i < worklist.size(); ++i) {
    worklist[i]->isQueued = false;
    updateNode(*worklist[i]);
  }
  worklist.clear();
}

const UniformityLatticeValue &DependenceGraph::solve(Node *root) {
  assert(unsolvedNodes.empty() && worklist.empty() && "queries must not nest");
  // Each entry is a node and the index of its next input to visit.
  SmallVector<std::pair<Node *, unsigned>, 32> stack;
  unsigned visitedCount = 0;
  auto visitNode = [&](Node *node) {
    if (node->phase == Node::New)
      buildNode(*node);
    if (node->phase == Node::Built) {
      node->phase = Node::OnStack;
      stack.emplace_back(node, 0);
    }
  };
  visitNode(root);
  while (!stack.empty()) {
    auto [node, inputIndex] = stack.back();
    if (inputIndex < node->inputs.size()) {
      ++stack.back().second;
      visitNode(node->inputs[inputIndex]);
      continue;
    }
    stack.pop_back();
    ++visitedCount;
    node->phase = Node::Solved;
    for (Node *input : node->inputs) {
      if (input->phase != Node::Solved || input == node) {
        input->users = new (allocator) Node::User{node, input->users};
        node->phase = Node::Evaluated;
      }
    }
    updateNode(*node);
    drainWorklist();
    if (!node->hasState && node->transfer != Transfer::Gate)
      node->phase = Node::Evaluated;
    if (node->phase == Node::Evaluated)
      unsolvedNodes.push_back(node);
  }

  // No execution reaches a node that still has no state, such as the result of
  // an infinite recursion. It takes only the dependences of its inputs.
  for (Node *node : unsolvedNodes) {
    if (!node->hasState && node->transfer != Transfer::Gate) {
      node->transfer = Transfer::Function;
      updateNode(*node);
      drainWorklist();
    }
  }
  for (Node *node : unsolvedNodes)
    node->phase = Node::Solved;
  if (visitedCount)
    numSolvedNodes += visitedCount;
  if (!unsolvedNodes.empty())
    numIteratedNodes += unsolvedNodes.size();
  unsolvedNodes.clear();
  assert(root->phase == Node::Solved && "the query must solve its root");
  return root->state;
}
