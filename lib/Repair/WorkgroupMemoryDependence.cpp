//===- WorkgroupMemoryDependence.cpp - Loads of unwritten elements --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the loads of workgroup memory that may read an element which only an
// inactive thread would write. It computes the stores that reach each load, in
// execution order, and asks the two-thread solver about each pair.
//
// Consider a store that is not a step of a tree reduction. If every load that
// may read an element that it skips feeds a reduction with the same operator,
// inactive threads store the identity of that operator:
//
//   if (i < n) {                          if (i < n) s[t] = x[i];
//     s[t] = x[i];                        else if (t < size(s)) s[t] = 0;
//     barrier();                     =>   barrier();
//     if (t < d) s[t] += s[t + d];        if (i < n && t < d) s[t] += s[t + d];
//   }
//
// Any other such load rejects the function.

#include "VoteBuilder.h"
#include "WorkgroupReductions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

namespace {
/// A store whose values the following loads may read.
struct ReachingStore {
  const BufferAccess *store;
  /// The earlier stores that it overwrites, except in inactive threads.
  llvm::SmallSetVector<const BufferAccess *, 2> killedStores = {};
  /// Whether a tree step has updated its elements since.
  bool isUpdatedByTree = false;
};

/// Analyzes one buffer, and adds its identity stores to the plan.
class BufferDependenceAnalysis {
public:
  BufferDependenceAnalysis(PredicationPlanner &planner,
                           const WorkgroupBuffer &buffer)
      : planner(planner), function(planner.function), buffer(buffer),
        reductions(planner, buffer) {}
  LogicalResult run();

private:
  using LoadStorePair = std::pair<const BufferAccess *, const BufferAccess *>;

  TwoThreadEncoder createEncoder() {
    ++queryCount;
    return {planner.assumedUniformity, planner.subgroupSize};
  }
  bool mustCover(const BufferAccess *covering, const BufferAccess *covered);
  bool mayReadSkippedElement(const BufferAccess *load,
                             const ReachingStore &reaching);
  Formula getNotWrittenCondition(TwoThreadEncoder &encoder,
                                 const BufferAccess *store,
                                 ThreadInstance &writer,
                                 const BufferAccess *load);
  LogicalResult visitLoad(const BufferAccess *load);
  void visitStore(const BufferAccess *store);
  LogicalResult checkIdentityHazards(const BufferAccess *store,
                                     const BufferAccess *load,
                                     bool isParallelReduction);
  LogicalResult planIdentityStore(const BufferAccess *store, Combiner combiner);
  LogicalResult reportDependence(const BufferAccess *load,
                                 const BufferAccess *store,
                                 const Twine &reason);

  PredicationPlanner &planner;
  FunctionContext &function;
  const WorkgroupBuffer &buffer;
  WorkgroupReductionMatcher reductions;
  SmallVector<ReachingStore> reachingStores;
  /// Each load, with each store that reaches it.
  llvm::SetVector<LoadStorePair> reachingPairs;
  /// The pairs in which the load reads the result of a tree reduction. They are
  /// valid only if the store gets an identity.
  SmallVector<LoadStorePair> treeResultPairs;
  llvm::MapVector<const BufferAccess *, Combiner> requiredIdentities;
  unsigned queryCount = 0;
};

enum class AccessRelation { Overlaps, Covers };
} // namespace

static constexpr StringLiteral notAReductionReason =
    "is not part of a reduction with an identity";

/// Returns the condition that `lhs` in `lhsThread` overlaps or covers `rhs` in
/// `rhsThread`. Accesses that cannot be compared overlap and do not cover.
static Formula
encodeAccessRelation(TwoThreadEncoder &encoder, AccessRelation relation,
                     const BufferAccess *lhs, ThreadInstance &lhsThread,
                     const BufferAccess *rhs, ThreadInstance &rhsThread) {
  bool isCover = relation == AccessRelation::Covers;
  if (!lhs->viewId || lhs->viewId != rhs->viewId)
    return isCover ? Formula::False : Formula::True;
  SmallVector<Formula> conjuncts;
  for (auto [lhsRange, rhsRange] :
       llvm::zip(lhs->subscripts, rhs->subscripts)) {
    SolverExpr rhsStart = encoder.encodeLinearExpr(rhsRange.start, rhsThread);
    SolverExpr lhsStart = encoder.encodeLinearExpr(lhsRange.start, lhsThread);
    SolverExpr distance = rhsStart - lhsStart;
    int64_t minDistance = isCover ? 0 : 1 - rhsRange.extent;
    int64_t maxDistance = lhsRange.extent - (isCover ? rhsRange.extent : 1);
    conjuncts.push_back(encoder.solver.createLessEqual(minDistance, distance));
    conjuncts.push_back(encoder.solver.createLessEqual(distance, maxDistance));
  }
  return encoder.solver.createAnd(conjuncts);
}

/// Returns whether, if no thread were inactive, each thread that executes the
/// store `covered` would also write those elements at the store `covering`.
bool BufferDependenceAnalysis::mustCover(const BufferAccess *covering,
                                         const BufferAccess *covered) {
  TwoThreadEncoder encoder = createEncoder();
  LinearSolver &solver = encoder.solver;
  ThreadInstance &thread = encoder.first;
  auto getConditionIfActive = [&](Operation *op) {
    SmallVector<Formula> conjuncts;
    for (; op->getParentOp() != function.op; op = op->getParentOp())
      if (isa<scf::IfOp>(op->getParentOp()) &&
          !planner.plan.divergentBranches.contains(op->getParentOp()))
        conjuncts.push_back(encoder.getEntryCondition(op, thread));
    return solver.createAnd(conjuncts);
  };
  Formula isCovered = solver.createAnd(
      {getConditionIfActive(covering->op),
       encodeAccessRelation(encoder, AccessRelation::Covers, covering, thread,
                            covered, thread)});
  return !solver.maybeSatisfiable(
      {getConditionIfActive(covered->op), solver.createNot(isCovered)});
}

/// Returns a necessary condition for `writer` not to have written, at `store`,
/// the elements that the first thread of `encoder` reads at `load`.
Formula BufferDependenceAnalysis::getNotWrittenCondition(
    TwoThreadEncoder &encoder, const BufferAccess *store,
    ThreadInstance &writer, const BufferAccess *load) {
  LinearSolver &solver = encoder.solver;
  ThreadInstance &reader = encoder.first;
  SmallVector<Formula> disjuncts = {solver.createNot(encodeAccessRelation(
      encoder, AccessRelation::Covers, store, writer, load, reader))};
  for (Operation *op = store->op; op->getParentOp() != function.op;
       op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    // A loop that does not contain the load may have had no iteration.
    if (!isa<scf::IfOp>(parent) && !parent->isAncestor(load->op))
      disjuncts.push_back(Formula::True);
    else if (&writer != &reader &&
             planner.plan.divergentBranches.contains(parent))
      disjuncts.push_back(encoder.getSkipCondition(op, writer, nullptr));
    else
      disjuncts.push_back(
          solver.createNot(encoder.getEntryCondition(op, writer)));
  }
  return solver.createOr(disjuncts);
}

/// Returns whether a thread may use a value of `load` from an element that an
/// inactive thread skipped at `reaching`, and that neither thread wrote at an
/// earlier store.
bool BufferDependenceAnalysis::mayReadSkippedElement(
    const BufferAccess *load, const ReachingStore &reaching) {
  constexpr unsigned maxKilledStores = 4, maxReachingStores = 8;
  const BufferAccess *store = reaching.store;
  Operation *root = planner.getRoot(store->op);
  if (!root)
    return false;
  TwoThreadEncoder encoder = createEncoder();
  LinearSolver &solver = encoder.solver;
  ThreadInstance &reader = encoder.first;
  ThreadInstance *writer = &encoder.second;
  bool isReaderInLoops = true;
  for (Operation *loop = getEnclosingSCFLoop(store->op); loop;
       loop = getEnclosingSCFLoop(loop)) {
    bool isDivergent = planner.plan.divergentBranches.contains(loop);
    bool containsLoad = loop->isAncestor(load->op);
    if (isDivergent && !containsLoad)
      isReaderInLoops = false;
    // A store that follows the load reaches it from an earlier iteration.
    if ((!isDivergent && root->isAncestor(loop)) ||
        (store >= load && containsLoad))
      writer = &encoder.createInstanceInOtherIteration(*writer, loop);
  }
  SmallVector<Formula> conjuncts = {
      encoder.getPathCondition(load->op, reader),
      load->value ? encoder.getUseCondition(load->value, reader)
                  : Formula::True,
      encodeAccessRelation(encoder, AccessRelation::Overlaps, store, *writer,
                           load, reader),
      planner.getInactiveCondition(encoder, store->op, *writer,
                                   isReaderInLoops ? &reader : nullptr)};
  if (!solver.maybeSatisfiable(conjuncts))
    return false;

  // The earliest stores are the most likely to initialize the whole buffer.
  SmallVector<const BufferAccess *, 2> otherStores(
      reaching.killedStores.getArrayRef().take_front(maxKilledStores));
  for (const ReachingStore &other :
       ArrayRef(reachingStores).take_back(maxReachingStores))
    otherStores.push_back(other.store);
  for (const BufferAccess *other : otherStores) {
    if (other >= load)
      continue;
    conjuncts.push_back(getNotWrittenCondition(encoder, other, reader, load));
    conjuncts.push_back(
        getNotWrittenCondition(encoder, other, encoder.second, load));
    if (!solver.maybeSatisfiable(conjuncts))
      return false;
    conjuncts.pop_back_n(2);
  }
  return true;
}

LogicalResult BufferDependenceAnalysis::reportDependence(
    const BufferAccess *load, const BufferAccess *store, const Twine &reason) {
  return function.reportFailure(
      load->op,
      "this " + getQuotedName(load->op) +
          " may read workgroup memory that only an inactive thread would "
          "write, and " +
          reason,
      store->op, "inactive threads skip this " + getQuotedName(store->op));
}

/// Fails if an identity at `store` is not sufficient for `load`, or may
/// overwrite a defined value. `isParallelReduction` is set if `load` is part of
/// a tree step or a cross-lane reduction.
LogicalResult
BufferDependenceAnalysis::checkIdentityHazards(const BufferAccess *store,
                                               const BufferAccess *load,
                                               bool isParallelReduction) {
  // Inactive threads skip their steps, so those may only have identities to
  // add.
  if (isParallelReduction && planner.getRoot(load->op)) {
    TwoThreadEncoder encoder = createEncoder();
    ThreadInstance &reader = encoder.first, &writer = encoder.second;
    if (encoder.solver.maybeSatisfiable(
            {encodeAccessRelation(encoder, AccessRelation::Overlaps, store,
                                  writer, load, reader),
             encoder.getPathCondition(store->op, writer),
             planner.getInactiveCondition(encoder, load->op, reader, &writer)}))
      return reportDependence(load, store,
                              "an inactive thread may have to forward the "
                              "partial result of an active thread");
  }
  // The value of a killed store remains in the elements of inactive threads.
  llvm::SetVector<const BufferAccess *> otherStores;
  for (const ReachingStore &other : reachingStores) {
    otherStores.insert(other.store);
    otherStores.insert_range(other.killedStores);
  }
  for (const BufferAccess *other : otherStores) {
    TwoThreadEncoder encoder = createEncoder();
    ThreadInstance &active = encoder.first, &inactive = encoder.second;
    if (encoder.solver.maybeSatisfiable(
            {encodeAccessRelation(encoder, AccessRelation::Overlaps, store,
                                  inactive, other, active),
             encoder.getPathCondition(other->op, active),
             planner.getInactiveCondition(encoder, store->op, inactive,
                                          other == store ? &active : nullptr)}))
      return reportDependence(load, store,
                              "storing the reduction identity there may "
                              "overwrite the value of another store");
  }
  return success();
}

LogicalResult BufferDependenceAnalysis::visitLoad(const BufferAccess *load) {
  for (const ReachingStore &reaching : reachingStores) {
    const BufferAccess *store = reaching.store;
    bool isNewPair = reachingPairs.insert({load, store});
    if (!isNewPair || !mayReadSkippedElement(load, reaching))
      continue;
    std::optional<Combiner> combiner;
    if (const auto *step = reductions.getTreeStep(load)) {
      // A tree works in place. A step that stores elsewhere is a stencil.
      if (mustCover(store, step->store))
        combiner = step->combiner;
    } else if (load->value) {
      combiner = reductions.matchCrossLaneReduction(load);
    }
    bool isParallelReduction = combiner.has_value();
    if (!combiner && load->value)
      combiner = reductions.matchSerialReduction(load);
    if (!combiner && reaching.isUpdatedByTree &&
        (!planner.getRoot(load->op) || reductions.hasUniformAddress(load))) {
      treeResultPairs.emplace_back(load, store);
      continue;
    }
    if (!combiner || !store->value || !store->viewId ||
        store->viewId != load->viewId ||
        getElementTypeOrSelf(store->value) !=
            getElementTypeOrSelf(load->value) ||
        !combiner->getIdentity(store->value.getType()))
      return reportDependence(load, store, notAReductionReason);
    Combiner &required =
        requiredIdentities.try_emplace(store, *combiner).first->second;
    required.fastMath |= combiner->fastMath;
    if (required.kind != combiner->kind)
      return reportDependence(
          load, store,
          "the buffer is reduced with two different operators, " +
              stringifyCombiningKind(required.kind) + " and " +
              stringifyCombiningKind(combiner->kind));
    if (failed(checkIdentityHazards(store, load, isParallelReduction)))
      return failure();
  }
  return success();
}

void BufferDependenceAnalysis::visitStore(const BufferAccess *store) {
  // An in-place tree step does not kill the store that initialized its
  // elements.
  if (reductions.isTreeStep(store)) {
    for (ReachingStore &reaching : llvm::reverse(reachingStores)) {
      if (reaching.store != store && mustCover(reaching.store, store)) {
        reaching.isUpdatedByTree = true;
        return;
      }
    }
  }
  ReachingStore generated = {store};
  llvm::erase_if(reachingStores, [&](const ReachingStore &reaching) {
    if (reaching.store != store && !mustCover(store, reaching.store))
      return false;
    generated.killedStores.insert_range(reaching.killedStores);
    if (reaching.store != store)
      generated.killedStores.insert(reaching.store);
    return true;
  });
  reachingStores.push_back(generated);
}

/// Plans for inactive threads to execute `store` with the identity of
/// `combiner`.
LogicalResult
BufferDependenceAnalysis::planIdentityStore(const BufferAccess *store,
                                            Combiner combiner) {
  PredicationPlan &plan = planner.plan;
  Operation *root = planner.getRoot(store->op);
  assert(root && "no thread is inactive outside a divergent branch");
  Operation *loop = getEnclosingSCFLoop(store->op);
  std::string storeName = getQuotedName(store->op);
  auto reportFailure = [&](const Twine &reason) {
    return function.reportFailure(
        store->op,
        "cannot store the reduction identity in inactive threads: " + reason);
  };
  // An iteration with no active thread would overwrite the last result.
  for (auto [load, reachingStore] : reachingPairs)
    if (reachingStore == store && loop &&
        (load < store || !loop->isAncestor(load->op)))
      return reportFailure(
          "the buffer is read in a later iteration or after the loop");
  if (!isKernel(function.op))
    return reportFailure("the function is not a kernel, so its caller may have "
                         "initialized the buffer");
  if (reductions.mayHaveInactiveLeader(store))
    return reportFailure(
        "this " + storeName +
        " may be intended to store a result of active threads");

  IdentityStore identityStore = {combiner, {}, buffer.sizeInBytes};
  SmallVector<Value> requiredValues(store->op->getOperands().drop_front());
  bool canCheckBounds = isa<memref::StoreOp>(store->op);
  if (isa<LLVM::StoreOp>(store->op)) {
    identityStore.byteRange = store->subscripts.front();
    llvm::append_range(requiredValues,
                       identityStore.byteRange.start.getVariables());
    canCheckBounds = buffer.sizeInBytes ||
                     (buffer.isDynamic && getCollectiveFamily(function, plan) ==
                                              CollectiveFamily::NVVM);
  }
  if (!canCheckBounds)
    return reportFailure("this " + storeName +
                         " cannot be bounds-checked against its buffer");

  // A divergent branch that depends on the block ID, around a copy of data that
  // does not, bounds the outputs of the threads rather than that data.
  UniformityLatticeValue storedState =
      planner.assumedUniformity.getState(store->value);
  Operation *definition = store->value.getDefiningOp();
  bool copiesBlockInvariantData = !storedState.dependsOnBlockId &&
                                  !storedState.getConstant() && definition &&
                                  hasEffect<MemoryEffects::Read>(definition);
  for (Operation *op = store->op; op != root;) {
    op = op->getParentOp();
    if (!isa<scf::IfOp>(op) && plan.enclosingOps.lookup(op) != Scope::Workgroup)
      return reportFailure("they would not execute the enclosing " +
                           getQuotedName(op));
    if (!plan.divergentBranches.contains(op)) {
      if (auto ifOp = dyn_cast<scf::IfOp>(op)) {
        requiredValues.push_back(ifOp.getCondition());
        plan.unpredicatedOps.insert(op);
      }
      continue;
    }
    if (loop && !planner.isBoundsCheck(op))
      return reportFailure(
          "the condition of the enclosing " + getQuotedName(op) +
          " is not a bounds check, so a value from an earlier iteration may be "
          "intended to remain");
    if (copiesBlockInvariantData &&
        planner.assumedUniformity.getSuccessorIndexState(op).dependsOnBlockId)
      return reportFailure("every block stores the same data, so they may be "
                           "intended to execute this " +
                           storeName + " too");
  }
  if (failed(planner.speculate(requiredValues, root)))
    return reportFailure("the address or the condition of this " + storeName +
                         " cannot be computed outside the divergent branch");
  plan.identityStores.try_emplace(store->op, identityStore);
  return success();
}

LogicalResult BufferDependenceAnalysis::run() {
  if (buffer.escapingUser)
    return function.reportFailure(
        buffer.escapingUser,
        "the address of a workgroup buffer escapes through this " +
            getQuotedName(buffer.escapingUser) + ", so its loads are unknown");
  // The number of pairs is quadratic, and this limit keeps the time linear.
  const size_t maxQueries = 10'000 + 64 * buffer.accesses.size();
  auto getOutermostLoop = [&](const BufferAccess &access) {
    Operation *outermost = nullptr;
    for (Operation *loop = getEnclosingSCFLoop(access.op);
         loop && function.op->isAncestor(loop);
         loop = getEnclosingSCFLoop(loop))
      outermost = loop;
    return outermost;
  };
  for (ArrayRef<BufferAccess> remaining = buffer.accesses;
       !remaining.empty();) {
    Operation *loop = getOutermostLoop(remaining.front());
    ArrayRef<BufferAccess> group =
        remaining.take_while([&](const BufferAccess &access) {
          return getOutermostLoop(access) == loop;
        });
    remaining = remaining.drop_front(group.size());
    // A second pass over a loop nest finds the loop-carried dependences.
    for (const BufferAccess &access : llvm::concat<const BufferAccess>(
             group, loop ? group : ArrayRef<BufferAccess>())) {
      if (access.reads && failed(visitLoad(&access)))
        return failure();
      if (access.writes)
        visitStore(&access);
      if (queryCount > maxQueries)
        return function.reportFailure(
            access.op, "the dependence analysis of a workgroup buffer with " +
                           Twine(buffer.accesses.size()) +
                           " accesses exceeded its limit of " +
                           Twine(maxQueries) + " queries");
    }
  }
  for (auto [load, store] : treeResultPairs)
    if (!requiredIdentities.contains(store))
      return reportDependence(load, store, notAReductionReason);
  for (auto [store, combiner] : requiredIdentities)
    if (failed(planIdentityStore(store, combiner)))
      return failure();
  return success();
}

LogicalResult repairing::planWorkgroupMemory(PredicationPlanner &planner) {
  auto isDivergentWrite = [&](const BufferAccess &access) {
    return access.writes && planner.getRoot(access.op);
  };
  for (const WorkgroupBuffer &buffer : collectWorkgroupBuffers(planner)) {
    if (!buffer.escapingUser &&
        llvm::none_of(buffer.accesses, isDivergentWrite))
      continue;
    if (failed(BufferDependenceAnalysis(planner, buffer).run()))
      return failure();
  }
  return success();
}
