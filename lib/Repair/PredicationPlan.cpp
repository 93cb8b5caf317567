//===- PredicationPlan.cpp - What inactive threads execute ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "PredicationPlan.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

void PredicationPlan::print(llvm::raw_ostream &os) const {
  os << "plan for " << function->getName() << " at " << function->getLoc();
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    SmallVector<std::string> roles;
    if (llvm::is_contained(roots, op))
      roles.push_back("root");
    if (divergentBranches.contains(op))
      roles.push_back("divergent");
    if (auto entry = enclosingOps.find(op); entry != enclosingOps.end())
      roles.push_back(
          ("encloses a " + stringifyScope(entry->second) + " collective")
              .str());
    if (uniformLoops.contains(op))
      roles.push_back("uniform trip count");
    if (unpredicatedOps.contains(op))
      roles.push_back(collectives.contains(op) ? "collective" : "speculated");
    for (OpOperand &operand : op->getOpOperands())
      if (auto entry = inactiveLaneOperands.find(&operand);
          entry != inactiveLaneOperands.end())
        roles.push_back(
            (entry->second ? "identity" : "zero") +
            (" for operand #" + Twine(operand.getOperandNumber())).str());
    if (auto entry = identityStores.find(op); entry != identityStores.end())
      roles.push_back(("stores the identity of " +
                       stringifyCombiningKind(entry->second.combiner.kind))
                          .str());
    if (roles.empty())
      return;
    os << "\n  " << op->getName() << " at " << op->getLoc() << ": ";
    llvm::interleaveComma(roles, os);
  });
}

PredicationPlanner::PredicationPlanner(FunctionContext &function,
                                       PredicationPlan &plan,
                                       UniformityAnalysis &provenUniformity,
                                       UniformityAnalysis &assumedUniformity,
                                       unsigned subgroupSize)
    : function(function), plan(plan), provenUniformity(provenUniformity),
      assumedUniformity(assumedUniformity), subgroupSize(subgroupSize),
      merges(buildMergeMap(function.getBody())) {}

Operation *PredicationPlanner::getRoot(Operation *op) const {
  assert(function.op->isProperAncestor(op) && "op is outside the function");
  Operation *root = nullptr;
  for (Operation *parent = op->getParentOp(); parent != function.op;
       parent = parent->getParentOp())
    if (plan.divergentBranches.contains(parent))
      root = parent;
  return root;
}

Formula PredicationPlanner::getInactiveCondition(TwoThreadEncoder &encoder,
                                                 Operation *op,
                                                 ThreadInstance &inactive,
                                                 ThreadInstance *active) const {
  // The thread enters every other ancestor, and skips some divergent one.
  SmallVector<Formula> conjuncts, skipConditions;
  for (; op->getParentOp() != function.op; op = op->getParentOp()) {
    if (plan.divergentBranches.contains(op->getParentOp()))
      skipConditions.push_back(encoder.getSkipCondition(op, inactive, active));
    else
      conjuncts.push_back(encoder.getEntryCondition(op, inactive));
  }
  conjuncts.push_back(encoder.solver.createOr(skipConditions));
  return encoder.solver.createAnd(conjuncts);
}

bool PredicationPlanner::isBoundsCheck(Operation *op) const {
  constexpr unsigned maxValues = 32;
  llvm::SmallSetVector<Value, 8> worklist;
  if (isa<scf::ForOp>(op)) {
    worklist.insert_range(op->getOperands().take_front(3));
  } else {
    auto loop = dyn_cast<scf::WhileOp>(op);
    Value condition = (loop ? loop.getConditionOp() : op)->getOperand(0);
    ScalarOp comparison = ScalarOp::match(skipPoisonMerges(condition));
    while (comparison.opcode == Opcode::Xor &&
           getIntConstant(comparison.operands[1]))
      comparison = ScalarOp::match(skipPoisonMerges(comparison.operands[0]));
    if (comparison.opcode != Opcode::ICmp ||
        llvm::CmpInst::isEquality(comparison.predicate))
      return false;
    worklist.insert(comparison.operands[0]);
    worklist.insert(comparison.operands[1]);
  }
  // The operands may depend on thread IDs, but not on per-thread data.
  for (size_t i = 0; i < worklist.size(); ++i) {
    Value value = skipPoisonMerges(worklist[i]);
    if (includesMask(assumedUniformity.getState(value).dataInvariantMask,
                     workgroupInvariantMask))
      continue;
    if (i >= maxValues)
      return false;
    // The analysis loses an induction variable that has merged with poison.
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(value);
    if (isa<BlockArgument>(value) && !incoming.empty()) {
      for (OpOperand *operand : incoming)
        worklist.insert(operand->get());
    } else if (ScalarOp::match(value).opcode != Opcode::Unknown) {
      worklist.insert_range(value.getDefiningOp()->getOperands());
    } else {
      return false;
    }
  }
  return true;
}

static bool containsPlannedCollective(const PredicationPlan &plan,
                                      Region &region) {
  return llvm::any_of(region.getOps(), [&](Operation &op) {
    return plan.enclosingOps.contains(&op) || plan.collectives.contains(&op);
  });
}

SmallVector<Region *, 2>
repairing::getRegionsInExecutionOrder(const PredicationPlan &plan,
                                      Operation *op) {
  SmallVector<Region *, 2> regions(llvm::make_pointer_range(op->getRegions()));
  // A thread that skips a barrier counts as arrived only after its own region,
  // so that region must run first.
  if (isa<scf::IfOp>(op) && containsPlannedCollective(plan, *regions[0]))
    std::swap(regions[0], regions[1]);
  return regions;
}

/// Computes `plan.roots` and `plan.enclosingOps`.
LogicalResult PredicationPlanner::findRoots() {
  for (Operation *collective : plan.collectives) {
    Operation *root = getRoot(collective);
    assert(root && "a planned collective must be in a divergent branch");
    Scope scope = getLaneOpInfo(collective).collective->scope;
    if (!plan.enclosingOps.contains(root))
      plan.roots.push_back(root);
    for (Operation *op = collective; op != root;) {
      op = op->getParentOp();
      if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
        return function.reportFailure(
            op, "cannot predicate " + getQuotedName(op) +
                    " around a divergent collective; expected 'scf.if', "
                    "'scf.for' or 'scf.while'");
      Scope &widest = plan.enclosingOps.try_emplace(op, scope).first->second;
      widest = std::max(widest, scope);
    }
  }
  return success();
}

/// Fails if two adjacent `collectives` may be alternatives, where one thread
/// executes the first and another the second. NVIDIA hardware pairs those, and
/// predication would make them two separate collectives.
LogicalResult PredicationPlanner::checkAlternativeCollectives(
    ArrayRef<Operation *> collectives) {
  for (auto [earlier, later] :
       llvm::zip(collectives, llvm::drop_begin(collectives))) {
    if (earlier->getBlock() == later->getBlock())
      continue;
    Operation *ancestor = earlier;
    while (!ancestor->getParentOp()->isAncestor(later))
      ancestor = ancestor->getParentOp();
    Operation *commonParent = ancestor->getParentOp();
    bool areAlternatives =
        isa<scf::IfOp>(commonParent) &&
        plan.divergentBranches.contains(commonParent) &&
        !ancestor->getParentRegion()->isAncestor(later->getParentRegion());
    // Separate branches may have complementary conditions.
    if (!areAlternatives &&
        getLaneOpInfo(earlier).collective->scope == Scope::Workgroup &&
        getLaneOpInfo(later).collective->scope == Scope::Workgroup) {
      TwoThreadEncoder encoder(assumedUniformity, subgroupSize);
      Formula executesEarlier =
          encoder.getPathCondition(earlier, encoder.first);
      auto mayExecuteLater = [&](ThreadInstance &thread) {
        return encoder.solver.maybeSatisfiable(
            {executesEarlier, encoder.getPathCondition(later, thread)});
      };
      areAlternatives =
          !mayExecuteLater(encoder.first) && mayExecuteLater(encoder.second);
    }
    if (areAlternatives)
      return function.reportFailure(
          earlier,
          "threads that skip this " + getQuotedName(earlier) +
              " execute another collective, and the two may be intended as one",
          later, "the other threads execute this " + getQuotedName(later));
  }
  return success();
}

/// Collects the values that depend on poison from a divergent region.
void PredicationPlanner::findPartiallyPoisonValues() {
  SmallVector<Value> worklist;
  auto enqueue = [&](Value value) {
    if (partiallyPoisonValues.insert(value).second)
      worklist.push_back(value);
  };
  for (auto &[incoming, mergedValues] : merges) {
    Operation *user = incoming->getOwner();
    if (isPoisonOrUndef(incoming->get()) && isa<scf::YieldOp>(user) &&
        provenUniformity.getControl(user->getParentOp()).level <
            Uniformity::Workgroup)
      llvm::for_each(mergedValues, enqueue);
  }
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      if (auto entry = merges.find(&use); entry != merges.end())
        llvm::for_each(entry->second, enqueue);
      else
        llvm::for_each(use.getOwner()->getResults(), enqueue);
    }
  }
}

bool PredicationPlanner::isSafeToSpeculate(Operation *op) const {
  std::optional<LaneOpInfo> info =
      assumedUniformity.getCallGraph().getLaneOpInfo(op);
  if (!info || info->collective || op->getNumRegions())
    return false;
  // These read an ID or a size, which may be a call that declares no effects.
  if (info->kind >= LaneOpKind::ThreadId &&
      info->kind <= LaneOpKind::SubgroupCount)
    return true;
  // Upstream declares some integer divisions pure, although they can trap.
  StringRef name = op->getName().stripDialect();
  if ((name.contains("div") || name.contains("rem")) &&
      op->getNumOperands() == 2 &&
      !isa<FloatType>(getElementTypeOrSelf(op->getOperand(1)))) {
    std::optional<APInt> divisor = getIntConstant(op->getOperand(1));
    return divisor && divisor->isStrictlyPositive() && isMemoryEffectFree(op);
  }
  return !isa<LLVM::InlineAsmOp>(op) && isPure(op);
}

LogicalResult PredicationPlanner::speculate(ValueRange values,
                                            Operation *root) {
  llvm::SetVector<Value> backwardSlice(values.begin(), values.end());
  SmallVector<Operation *> ops;
  for (size_t i = 0; i < backwardSlice.size(); ++i) {
    Value value = backwardSlice[i];
    Operation *op = getDefiningOrParentOp(value);
    if (partiallyPoisonValues.contains(value))
      return failure();
    if (speculatedValues.contains(value) ||
        !root->isAncestor(value.getParentBlock()->getParentOp()))
      continue;
    for (OpOperand *incoming : getIncomingOperands(value))
      backwardSlice.insert(incoming->get());
    if (isa<scf::ForOp, scf::WhileOp>(op)) {
      // A loop with no active thread is skipped, so its results are undefined.
      if (!plan.uniformLoops.contains(op) || isa<OpResult>(value))
        return failure();
    } else if (isa<scf::IfOp>(op) || isSafeToSpeculate(op)) {
      backwardSlice.insert_range(op->getOperands());
      ops.push_back(op);
    } else if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op);
               shuffle && value == shuffle.getValid() &&
               plan.collectives.contains(op)) {
      // The validity flag does not depend on the shuffled value.
      backwardSlice.insert_range(op->getOperands().drop_front());
    } else {
      return failure();
    }
  }
  plan.unpredicatedOps.insert_range(ops);
  speculatedValues.insert_range(backwardSlice);
  return success();
}

/// Adds `loop` to `plan.uniformLoops` if all threads of `scope` can compute its
/// trip count.
void PredicationPlanner::planLoop(Operation *loop, Scope scope) {
  if (plan.divergentBranches.contains(loop) ||
      provenUniformity.getControl(loop).level < getRequiredUniformity(scope))
    return;
  auto whileOp = dyn_cast<scf::WhileOp>(loop);
  ValueRange controlOperands =
      whileOp ? whileOp.getConditionOp()->getOperands().take_front()
              : loop->getOperands().take_front(3);
  // The insertion is optimistic, since the condition may use carried values.
  plan.uniformLoops.insert(loop);
  if (failed(speculate(controlOperands, getRoot(loop))))
    plan.uniformLoops.erase(loop);
}

LogicalResult PredicationPlanner::run() {
  if (failed(findRoots()))
    return failure();
  findPartiallyPoisonValues();
  SmallVector<Operation *> collectives;
  function.op->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto entry = plan.enclosingOps.find(op);
    if (entry != plan.enclosingOps.end() && !isa<scf::IfOp>(op))
      planLoop(op, entry->second);
    if (plan.collectives.contains(op))
      collectives.push_back(op);
  });

  if (failed(checkAlternativeCollectives(collectives)))
    return failure();
  // Two barriers are also adjacent if only subgroup collectives separate them.
  auto barriers = llvm::filter_to_vector(collectives, [&](Operation *op) {
    return getLaneOpInfo(op).collective->scope == Scope::Workgroup;
  });
  if (barriers.size() < collectives.size() &&
      failed(checkAlternativeCollectives(barriers)))
    return failure();

  SmallVector<Operation *> shuffles;
  for (Operation *op : collectives) {
    if (failed(planCollectiveOperands(*this, op)))
      return failure();
    if (getLaneOpInfo(op).kind == LaneOpKind::Shuffle)
      shuffles.push_back(op);
  }
  if (failed(planShuffles(*this, shuffles)))
    return failure();
  if (failed(planWorkgroupMemory(*this)))
    return failure();
  GPUSAFE_DEBUG("repair") << plan;
  return success();
}
