//===- EvaluateNodes.cpp - Transfer functions of the graph's nodes --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Computes the lattice value of one dependence-graph node from those of its
// inputs. Solver.cpp iterates this to a fixed point. A merge joins its reached
// incoming values, and adds its sync dependences if they select between
// several:
//
//   cf.cond_br %divergent, ^join(%c0 : i32), ^join(%c1 : i32)
// ^join(%x: i32):   // divergent, although both incoming values are uniform

#include "DependenceGraph.h"
#include "GpuSafe/Models/Branches.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

static void addDependences(UniformityLatticeValue &state,
                           ArrayRef<Node *> inputs) {
  for (Node *input : inputs)
    if (input->hasState)
      state.addDependence(input->state);
}

static std::optional<UniformityLatticeValue> evaluateMerge(const Node &node) {
  std::optional<UniformityLatticeValue> state;
  unsigned reachedInputCount = 0;
  for (Node *input : node.inputs.take_front(node.count)) {
    if (input->hasState)
      state =
          state ? UniformityLatticeValue::join(*state, input->state, node.width)
                : input->state;
    reachedInputCount += input->hasState;
  }
  // Joining the previous state makes the node monotonic, so that the iteration
  // over a cycle terminates.
  if (state && node.hasState)
    state = UniformityLatticeValue::join(node.state, *state, node.width);
  // The branches matter only if they select between several values. A merge of
  // one value stands for a use after a cycle, where they select the iteration.
  if (state && !state->isKnown() &&
      (reachedInputCount > 1 || node.count == 1)) {
    UniformityLatticeValue selector;
    addDependences(selector, node.inputs.drop_front(node.count));
    selector.dataInvariantMask = selector.baseInvariantMask;
    state->addDependence(selector);
  }
  return state;
}

/// Returns whether `successorIndexState` can be `successorIndex` in any thread.
static bool mayTakeSuccessor(const UniformityLatticeValue &successorIndexState,
                             unsigned successorIndex, unsigned threadCount) {
  return !successorIndexState.isKnown() ||
         llvm::any_of(
             llvm::seq(successorIndexState.offsets.table ? threadCount : 1),
             [&](unsigned thread) {
               return successorIndexState.offsets.getValue(
                          thread, successorIndexWidth) == successorIndex;
             });
}

/// Returns the callee's summary, with a dependence on each argument that it
/// uses.
static UniformityLatticeValue evaluateCall(const Node &node) {
  UniformityLatticeValue state = node.inputs.front()->state;
  state.mayImproveAfterInlining = !state.isKnown();
  uint64_t usedParameters = state.parameterMask;
  state.parameterMask = 0;
  for (auto [index, argument] : llvm::enumerate(node.inputs.drop_front()))
    if (usedParameters & UniformityLatticeValue::getParameterBit(index))
      addDependences(state, argument);
  return state;
}

UniformityLatticeValue DependenceGraph::evaluateSwitch(
    Operation *op, const UniformityLatticeValue &flag, unsigned width) {
  UniformityLatticeValue successorIndexState;
  successorIndexState.addDependence(flag);
  if (!flag.isKnown())
    return successorIndexState;
  SwitchCaseMap caseMap(op);
  auto getSuccessorIndex = [&](unsigned thread) {
    return caseMap.lookup(flag.offsets.getValue(thread, width));
  };
  return UniformityLatticeValue::getKnown(
      flag.offsets.table
          ? assumptions->tables.build(successorIndexWidth, getSuccessorIndex)
          : ThreadOffsets{getSuccessorIndex(0)},
      flag.offsetSource);
}

/// Returns the state of `node` from those of its inputs, or nothing if no
/// execution reaches it yet.
std::optional<UniformityLatticeValue>
DependenceGraph::evaluate(const Node &node) {
  if (node.transfer == Transfer::Function || node.transfer == Transfer::Data) {
    UniformityLatticeValue state = node.state;
    addDependences(state, node.inputs);
    if (node.transfer == Transfer::Data)
      state.dataInvariantMask &= state.baseInvariantMask;
    return state;
  }
  if (node.transfer == Transfer::Merge)
    return evaluateMerge(node);
  ArrayRef<Node *> requiredInputs =
      node.transfer == Transfer::Call ? node.inputs.take_front() : node.inputs;
  if (!llvm::all_of(requiredInputs,
                    [](Node *input) { return input->hasState; }))
    return std::nullopt;

  const UniformityLatticeValue &first = node.inputs.front()->state,
                               &last = node.inputs.back()->state;
  switch (node.transfer) {
  case Transfer::Gate:
    if (node.inputs.size() > 1 &&
        !mayTakeSuccessor(last, node.count,
                          assumptions->tables.getThreadCount()))
      return std::nullopt;
    return first;
  case Transfer::Call:
    return evaluateCall(node);
  case Transfer::Binary:
    return transferFunctions->apply(node.op, first, last, node.width);
  case Transfer::ZeroExtend:
  case Transfer::SignExtend:
    return transferFunctions->cast(first, node.count, node.width,
                                   node.transfer == Transfer::SignExtend);
  case Transfer::Select:
    return transferFunctions->select(first, node.inputs[1]->state, last,
                                     node.width);
  case Transfer::MostUniform:
    return includesMask(first.getInvariantMask(), last.getInvariantMask()) ||
                   !includesMask(last.getInvariantMask(),
                                 first.getInvariantMask())
               ? first
               : last;
  case Transfer::Switch:
    return evaluateSwitch(
        static_cast<Operation *>(const_cast<void *>(node.anchor)), first,
        node.width);
  case Transfer::Broadcast:
    return includesMask(first.getInvariantMask(), subgroupSize - 1) ? first
                                                                    : last;
  case Transfer::Shuffle:
    return evaluateShuffle(node);
  case Transfer::SourceLane:
    return evaluateSourceLane(node);
  case Transfer::Butterfly:
    return evaluateButterfly(node);
  case Transfer::Function:
  case Transfer::Data:
  case Transfer::Merge:
    break;
  }
  llvm_unreachable(
      "the transfer functions that accept missing inputs are handled above");
}
