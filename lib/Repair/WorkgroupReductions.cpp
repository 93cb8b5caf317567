//===- WorkgroupReductions.cpp - Reductions in workgroup memory -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "WorkgroupReductions.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

/// Matches the single result of `op` as one application of a combiner.
static std::optional<CombiningStep> matchCombiningOp(Operation *op) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  return CombiningStep::match(op->getResult(0));
}

WorkgroupReductionMatcher::WorkgroupReductionMatcher(
    const PredicationPlanner &planner, const WorkgroupBuffer &buffer)
    : planner(planner) {
  for (const BufferAccess &access : buffer.accesses)
    if (access.value && !getIntConstant(access.value))
      (access.reads ? loadedValues : storedValues).insert(access.value);
  for (const BufferAccess &access : buffer.accesses)
    if (access.writes && access.value)
      matchTreeStep(&access);
}

/// Returns whether `value` may be the content of an element. That includes a
/// stored value, since a thread may keep its own element in a register.
bool WorkgroupReductionMatcher::isElementValue(Value value) const {
  constexpr unsigned maxValues = 16;
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(value);
  for (size_t i = 0; i < worklist.size() && i < maxValues; ++i) {
    if (loadedValues.contains(worklist[i]) ||
        storedValues.contains(worklist[i]))
      return true;
    for (OpOperand *incoming : getIncomingOperands(worklist[i]))
      worklist.insert(incoming->get());
  }
  return false;
}

/// Returns whether every user of `load` defines one of `treeValues`, or is the
/// comparison of a minimum or a maximum among them.
static bool isOnlyUsedByTree(Operation *load, ArrayRef<Value> treeValues) {
  auto isMinMaxSelect = [&](Value value) {
    return llvm::is_contained(treeValues, value) &&
           CombiningStep::match(value) &&
           value.getDefiningOp()->getNumOperands() == 3;
  };
  return llvm::all_of(load->getUsers(), [&](Operation *user) {
    return user->getNumResults() == 1 &&
           (llvm::is_contained(treeValues, user->getResult(0)) ||
            (user->hasOneUse() &&
             llvm::any_of(user->user_begin()->getResults(), isMinMaxSelect)));
  });
}

/// Records `store` as a tree step if its value is an expression tree of one
/// operator over at least two elements.
void WorkgroupReductionMatcher::matchTreeStep(const BufferAccess *store) {
  constexpr unsigned maxValues = 16;
  std::optional<CombiningStep> root = CombiningStep::match(store->value);
  if (!root)
    return;
  SmallVector<Value> treeValues = {store->value};
  SmallVector<Operation *, 2> loads;
  unsigned elementCount = 0;
  for (size_t i = 0; i < treeValues.size() && i < maxValues; ++i) {
    Value value = treeValues[i];
    bool isRoot = i == 0;
    std::optional<CombiningStep> node = CombiningStep::match(value);
    if (node && !node->isSubtraction &&
        node->combiner.kind == root->combiner.kind) {
      if (!isRoot && storedValues.contains(value))
        ++elementCount;
      treeValues.append({node->lhs, node->rhs});
      continue;
    }
    if (!isRoot && isElementValue(value))
      ++elementCount;
    Operation *load = value.getDefiningOp();
    if (!loadedValues.contains(value) ||
        load->getBlock() != store->op->getBlock())
      continue;
    Operation *op = load;
    while (op != store->op && !op->getNumRegions() &&
           !hasRequiredParticipants(planner.getLaneOpInfo(op)))
      op = op->getNextNode();
    if (op == store->op)
      loads.push_back(load);
  }
  if (elementCount < 2 || loads.empty())
    return;
  treeStepStores.insert(store);
  for (Operation *load : loads)
    if (isOnlyUsedByTree(load, treeValues))
      treeStepsByLoad.try_emplace(load, TreeStep{store, root->combiner});
}

bool WorkgroupReductionMatcher::hasUniformAddress(
    const BufferAccess *load) const {
  if (!load->viewId)
    return false;
  for (const Subscript &subscript : load->subscripts)
    for (Value index : subscript.start.getVariables())
      if (!includesMask(
              planner.assumedUniformity.getState(index).getInvariantMask(),
              workgroupInvariantMask))
        return false;
  return true;
}

/// Returns whether the address of `load` depends on a block argument of `loop`.
static bool isAddressLoopVariant(const BufferAccess *load, Operation *loop) {
  constexpr unsigned maxValues = 32;
  llvm::SmallSetVector<Value, 8> worklist;
  for (const Subscript &subscript : load->subscripts)
    worklist.insert_range(subscript.start.getVariables());
  for (size_t i = 0; i < worklist.size() && i < maxValues; ++i) {
    Operation *op = getDefiningOrParentOp(skipPoisonMerges(worklist[i]));
    if (op == loop)
      return true;
    if (loop->isAncestor(op))
      worklist.insert_range(op->getOperands());
  }
  return false;
}

namespace {
/// The uses of a partial result, followed through merges and through further
/// applications of its operator.
struct PartialResultUses {
  bool isLoopCarried = false;
  bool feedsSameOperator = false;
  bool feedsOtherOperator = false;
};
} // namespace

/// Classifies the uses of `partialResult`, which `combiner` computed within one
/// iteration of `loop`. `loop` may be null.
static PartialResultUses classifyPartialResultUses(const MergeMap &merges,
                                                   Value partialResult,
                                                   const Combiner &combiner,
                                                   Operation *loop) {
  PartialResultUses uses;
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(partialResult);
  for (size_t i = 0; i < worklist.size(); ++i) {
    for (OpOperand &use : worklist[i].getUses()) {
      if (auto entry = merges.find(&use); entry != merges.end()) {
        for (Value merge : entry->second) {
          if (getDefiningOrParentOp(merge) == loop)
            uses.isLoopCarried = true;
          else
            worklist.insert(merge);
        }
        continue;
      }
      std::optional<CombiningStep> step = matchCombiningOp(use.getOwner());
      if (step && step->combiner.kind == combiner.kind) {
        uses.feedsSameOperator = true;
        worklist.insert(use.getOwner()->getResult(0));
      } else if (step) {
        uses.feedsOtherOperator = true;
      }
    }
  }
  return uses;
}

std::optional<Combiner> WorkgroupReductionMatcher::matchSerialReduction(
    const BufferAccess *load) const {
  if (!hasUniformAddress(load) || !load->value.hasOneUse())
    return std::nullopt;
  Operation *user = *load->value.user_begin();
  std::optional<CombiningStep> step = matchCombiningOp(user);
  if (!step || step->isSubtraction)
    return std::nullopt;
  Operation *loop = getEnclosingSCFLoop(load->op);
  PartialResultUses uses = classifyPartialResultUses(
      planner.merges, user->getResult(0), step->combiner, loop);
  bool iteratesOverElements = loop && isAddressLoopVariant(load, loop);
  // In a sum of products or in a hash, an identity still affects the result.
  if (iteratesOverElements && uses.feedsOtherOperator)
    return std::nullopt;

  // The other operand must be the accumulator, which contains either another
  // element or a value that the loop carries.
  constexpr unsigned maxValues = 32;
  SmallVector<Value> worklist = {step->lhs == load->value ? step->rhs
                                                          : step->lhs};
  for (size_t i = 0; i < worklist.size() && i < maxValues; ++i) {
    Value value = worklist[i];
    if (loadedValues.contains(value)) {
      // `s[a] * s[b]` as a term of a sum is not a reduction.
      bool isIsolatedPair = i == 0 && !uses.feedsSameOperator;
      if (!isIsolatedPair || !uses.feedsOtherOperator)
        return step->combiner;
    } else if (iteratesOverElements && uses.isLoopCarried &&
               isa<BlockArgument>(value) &&
               getDefiningOrParentOp(value) == loop &&
               !getIncomingOperands(value).empty()) {
      return step->combiner;
    }
    std::optional<CombiningStep> node = CombiningStep::match(value);
    if (node && node->combiner.kind == step->combiner.kind)
      worklist.append({node->lhs, node->rhs});
  }
  return std::nullopt;
}

std::optional<Combiner> WorkgroupReductionMatcher::matchCrossLaneReduction(
    const BufferAccess *load) const {
  std::optional<Combiner> result;
  SmallVector<Operation *> otherUsers;
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(load->value);
  for (size_t i = 0; i < worklist.size(); ++i) {
    for (OpOperand &use : worklist[i].getUses()) {
      Operation *user = use.getOwner();
      auto reduction = matchCollectiveReduction(planner, user);
      std::optional<Combiner> combiner =
          reduction ? reduction->combiner : getShuffleCombiner(planner, user);
      if (combiner && result && result->kind != combiner->kind)
        return std::nullopt;
      if (combiner)
        result = combiner;
      else if (auto entry = planner.merges.find(&use);
               entry != planner.merges.end())
        worklist.insert_range(entry->second);
      else if (user->getNumResults() == 1 &&
               stripBitcasts(user->getResult(0)) != user->getResult(0))
        worklist.insert(user->getResult(0));
      // A merge also carries the result of the reduction, which may have any
      // use.
      else if (worklist[i] == load->value)
        otherUsers.push_back(user);
    }
  }
  for (Operation *user : otherUsers) {
    std::optional<CombiningStep> step = matchCombiningOp(user);
    if (!result || !step || step->combiner.kind != result->kind)
      return std::nullopt;
  }
  return result;
}

/// Returns whether `value` may depend on a collective or on workgroup memory.
bool WorkgroupReductionMatcher::dependsOnOtherThreads(Value value) const {
  constexpr unsigned maxValues = 256;
  llvm::SetVector<Value> worklist;
  worklist.insert(value);
  for (size_t i = 0; i < worklist.size(); ++i) {
    for (OpOperand *incoming : getIncomingOperands(worklist[i]))
      worklist.insert(incoming->get());
    Operation *op = worklist[i].getDefiningOp();
    if (i == maxValues || isInWorkgroupMemory(worklist[i].getType()) ||
        (op && planner.getLaneOpInfo(op).collective))
      return true;
    if (op)
      worklist.insert_range(op->getOperands());
  }
  return false;
}

bool WorkgroupReductionMatcher::mayHaveInactiveLeader(
    const BufferAccess *store) const {
  if (!dependsOnOtherThreads(store->value))
    return false;
  Operation *opInBranch = store->op;
  while (!planner.plan.divergentBranches.contains(opInBranch->getParentOp()))
    opInBranch = opInBranch->getParentOp();
  TwoThreadEncoder encoder(planner.assumedUniformity,
                           planner.subgroupSize ? planner.subgroupSize : 32);
  LinearSolver &solver = encoder.solver;
  ThreadInstance &member = encoder.first, &leader = encoder.second;
  // The group is assumed to be the leader's subgroup and all later threads.
  SolverExpr leaderLane = encoder.getLaneId(leader);
  SolverExpr groupStart = encoder.getLinearThreadId(leader) - leaderLane;
  return solver.maybeSatisfiable(
      {encoder.getPathCondition(opInBranch, member),
       solver.createNot(encoder.getPathCondition(store->op, member)),
       planner.getInactiveCondition(encoder, store->op, leader, &member),
       solver.createLessEqual(groupStart, encoder.getLinearThreadId(member))});
}
