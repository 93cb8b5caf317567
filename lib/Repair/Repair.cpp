//===- Repair.cpp - Predicates divergent collectives ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Repair if-converts the control flow around each collective that only some
// threads reach, so that all threads execute the collective:
//
//   scf.if %c {                       scf.if %c { memref.store %v, %s[%t] }
//     memref.store %v, %s[%t]         gpu.barrier
//     gpu.barrier                =>   scf.if %c { "use"(%s) }
//     "use"(%s)
//   }
//
// The checker runs three times in a round: it selects the functions, names the
// divergent branches once those are in structured form, and verifies the
// result. It analyzes the whole module each time, so all functions take each
// step together.

#include "GpuSafe/Repair/Repair.h"
#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"
#include "PredicationPlan.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_REPAIRCOLLECTIVES
#include "GpuSafe/Repair/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

GPUSAFE_STATISTIC(numRepairedFunctions, "repair",
                  "Number of functions repaired");
GPUSAFE_STATISTIC(numRejectedFunctions, "repair",
                  "Number of functions rejected");
GPUSAFE_STATISTIC(numRepairedCollectives, "repair",
                  "Number of collectives made uniform");
GPUSAFE_STATISTIC(numIdentityStores, "repair",
                  "Number of identity stores added");

namespace {
/// The repair of one function, as a transaction.
struct RepairTransaction : FunctionContext {
  RepairTransaction(ModuleContext &module, Operation *op)
      : FunctionContext(module, op), original(op->clone()), plan(op) {}

  bool isRolledBack() const { return !original; }
  /// Emits the remark of the failure, and restores the original body.
  void rollBack();

  OwningOpRef<Operation *> original;
  PredicationPlan plan;
};

/// One attempt to repair each function that has a divergent collective.
class RepairRound {
public:
  RepairRound(Operation *root, const CheckOptions &options)
      : module(root, options.restrictsWorkgroupMemoryToKernels),
        options(options) {}

  /// Skips the functions in `attempted`, and adds the others to it. Returns
  /// whether any function changed.
  bool run(DenseSet<Operation *> &attempted);

  /// Whether the module was protected, and must be protected again.
  bool lostConvergentWrappers = false;

private:
  void forEachDivergentCollective(function_ref<void(const Cause &)> callback);
  void runStep(function_ref<LogicalResult(RepairTransaction &)> step);
  void findDivergentBranches();
  void buildPlans();
  void eraseDeadCallees(DenseSet<Operation *> &attempted);

  ModuleContext module;
  CheckOptions options;
  llvm::MapVector<Operation *, std::unique_ptr<RepairTransaction>> transactions;
};
} // namespace

void RepairTransaction::rollBack() {
  assert(hasFailed() && "a step failed without reporting a reason");
  ++numRejectedFunctions;
  {
    InFlightDiagnostic remark = emitRemark(failureMessages[0].loc)
                                << "not repaired: " << failureMessages[0].text;
    for (const Message &note : llvm::drop_begin(failureMessages))
      remark.attachNote(note.loc) << note.text;
  }
  getBody().takeBody(original->getRegion(0));
  original = nullptr;
  for (Operation *symbol : addedSymbols)
    module.symbolTables.getSymbolTable(symbol->getParentOp()).erase(symbol);
}

/// Runs the checker, and calls `callback` for each pair of a collective and a
/// branch that may make threads skip it.
void RepairRound::forEachDivergentCollective(
    function_ref<void(const Cause &)> callback) {
  auto observer = [&](const Cause &cause) {
    if (cause.mayExcludeThreads)
      callback(cause);
  };
  CheckOptions observedOptions = options;
  observedOptions.observer = observer;
  check(module.op, observedOptions);
}

/// Runs `step` on each function that has not failed, and rolls back the others.
void RepairRound::runStep(
    function_ref<LogicalResult(RepairTransaction &)> step) {
  for (auto &transaction : llvm::make_second_range(transactions)) {
    if (transaction->isRolledBack())
      continue;
    if (transaction->hasFailed() || failed(step(*transaction)))
      transaction->rollBack();
  }
}

/// Returns the op that `findDivergentBranches` recorded in the location of
/// `op`, or null.
static Operation *getTaggedOp(Operation *op) {
  auto tag = dyn_cast<OpaqueLoc>(op->getLoc());
  if (!tag || tag.getUnderlyingTypeID() != TypeID::get<RepairTransaction>())
    return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<Operation *>(tag.getUnderlyingLocation());
}

/// Fills in the `collectives` and `divergentBranches` of each plan. The checker
/// may report ops of a clone that it lowered to a CFG, so each relevant op
/// temporarily gets a location that points back to it.
void RepairRound::findDivergentBranches() {
  SmallVector<std::pair<Operation *, Location>> savedLocations;
  runStep([&](RepairTransaction &transaction) {
    transaction.getBody().walk([&](Operation *op) {
      Operation *tagged = isa<scf::ConditionOp>(op) ? op->getParentOp() : op;
      if (!tagged->getNumRegions() &&
          !hasRequiredParticipants(module.getLaneOp(op)))
        return;
      savedLocations.emplace_back(op, op->getLoc());
      op->setLoc(OpaqueLoc::get(reinterpret_cast<uintptr_t>(tagged),
                                TypeID::get<RepairTransaction>(),
                                op->getLoc()));
    });
    return success();
  });
  forEachDivergentCollective([&](const Cause &cause) {
    auto *entry = transactions.find(cause.root);
    if (entry == transactions.end() || entry->second->isRolledBack())
      return;
    RepairTransaction &transaction = *entry->second;
    Operation *collective = getTaggedOp(cause.collective);
    Operation *branch = getTaggedOp(cause.branch);
    if (!collective || !branch || !transaction.op->isAncestor(branch) ||
        !branch->isProperAncestor(collective)) {
      (void)transaction.reportFailure(
          cause.collective,
          "threads skip this " + getQuotedName(cause.collective) +
              " through control flow that cannot be predicated",
          cause.branch, "threads diverge here");
      return;
    }
    transaction.plan.collectives.insert(collective);
    transaction.plan.divergentBranches.insert(branch);
  });
  for (auto [op, loc] : savedLocations)
    op->setLoc(loc);
}

/// Plans every function. A failed one is only rolled back by the next step,
/// because the analyses require that no function changes.
void RepairRound::buildPlans() {
  UniformityAnalysis provenUniformity(module.op);
  DeviceCallGraph &callGraph = provenUniformity.getCallGraph();
  AcquireOrderingAnalysis acquireOrdering(callGraph);
  std::map<unsigned, ThreadTables> tablesByThreadCount;
  for (auto &transaction : llvm::make_second_range(transactions)) {
    if (transaction->hasFailed())
      continue;
    Operation *op = transaction->op;
    LaunchConfig launch = getDeclaredLaunchConfig(op, /*exactSizesOnly=*/true);
    if (!launch.block)
      launch.block = options.blockSize;
    launch.hasHalfWavePermute =
        options.hasHalves.value_or(launch.hasHalfWavePermute);
    unsigned knownSubgroupSize =
        options.subgroupSize ? options.subgroupSize : launch.subgroupSize;
    if (requestsWave64(op))
      knownSubgroupSize = 64;
    launch.subgroupSize = knownSubgroupSize ? knownSubgroupSize : 32;
    // The analysis assumes that a block of unknown size has rows of whole
    // subgroups, which a bound on the size may contradict.
    std::optional<Dimensions> bound = getDeclaredLaunchConfig(op).block;
    if (!launch.block && bound && (*bound)[0] % launch.subgroupSize) {
      (void)transaction->reportFailure(
          op, "maxntid suggests a block width of " + Twine((*bound)[0]) +
                  ", which is not a multiple of the subgroup size " +
                  Twine(launch.subgroupSize) +
                  ", but it only bounds the thread count; declare the block "
                  "size with reqntid");
      continue;
    }
    unsigned threadCount = launch.getThreadCount();
    ThreadTables &tables =
        tablesByThreadCount.try_emplace(threadCount, threadCount).first->second;
    UniformityAnalysis assumedUniformity(callGraph,
                                         {launch, tables, acquireOrdering});
    PredicationPlanner planner(*transaction, transaction->plan,
                               provenUniformity, assumedUniformity,
                               knownSubgroupSize);
    (void)planner.run();
  }
}

/// Returns whether `function` is an llvm.func with no arith, cf or scf op.
static bool isLoweredToLLVM(Operation *function) {
  if (!isa<LLVM::LLVMFuncOp>(function))
    return false;
  WalkResult result = function->walk([](Operation *op) {
    return isa_and_present<arith::ArithDialect, cf::ControlFlowDialect,
                           scf::SCFDialect>(op->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !result.wasInterrupted();
}

/// Returns whether `callee` may be erased once it has no use in the module.
static bool isDiscardableCallee(Operation *callee) {
  using LLVM::Linkage;
  if (isKernel(callee))
    return false;
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(callee))
    return llvm::is_contained(
        {Linkage::Private, Linkage::Internal, Linkage::LinkonceODR},
        function.getLinkage());
  return cast<SymbolOpInterface>(callee).isPrivate();
}

/// Erases the inlined callees that have no use left. The checker would treat
/// them as entry points, and report their collectives again.
void RepairRound::eraseDeadCallees(DenseSet<Operation *> &attempted) {
  DenseMap<StringAttr, unsigned> useCounts;
  auto updateUseCounts = [&](Operation *root, int increment) {
    root->walk([&](Operation *op) {
      // A function refers to its own name through its comdat.
      if (isa<FunctionOpInterface>(op))
        return;
      op->getAttrDictionary().walk([&](SymbolRefAttr symbol) {
        useCounts[symbol.getLeafReference()] += increment;
      });
    });
  };
  auto eraseIfDead = [&](Operation *callee) {
    if (useCounts.lookup(SymbolTable::getSymbolName(callee)) ||
        !isDiscardableCallee(callee))
      return false;
    updateUseCounts(callee, -1);
    attempted.erase(callee);
    callee->erase();
    return true;
  };
  updateUseCounts(module.op, 1);
  for (bool hasErased = true; hasErased;)
    hasErased = module.inlinedCallees.remove_if(eraseIfDead);
}

bool RepairRound::run(DenseSet<Operation *> &attempted) {
  forEachDivergentCollective([&](const Cause &cause) {
    if (attempted.insert(cause.root).second)
      transactions[cause.root] =
          std::make_unique<RepairTransaction>(module, cause.root);
  });
  if (transactions.empty())
    return false;
  runStep(inlineCalls);
  runStep(normalizeFunction);
  findDivergentBranches();
  buildPlans();
  runStep([](RepairTransaction &transaction) {
    if (failed(applyPredication(transaction, transaction.plan)))
      return failure();
    transaction.structuredBuilder.finalize();
    return isLoweredToLLVM(*transaction.original) ? lowerToLLVM(transaction)
                                                  : success();
  });
  forEachDivergentCollective([&](const Cause &cause) {
    if (auto *entry = transactions.find(cause.root);
        entry != transactions.end())
      (void)entry->second->reportFailure(
          cause.collective, "this " + getQuotedName(cause.collective) +
                                " would still be divergent after predication");
  });
  bool hasChanged = false;
  runStep([&](RepairTransaction &transaction) {
    ++numRepairedFunctions;
    numRepairedCollectives += transaction.plan.collectives.size();
    numIdentityStores += transaction.plan.identityStores.size();
    lostConvergentWrappers |= transaction.lostConvergentWrapper;
    hasChanged = true;
    return success();
  });
  transactions.clear();
  if (hasChanged)
    eraseDeadCallees(attempted);
  return hasChanged;
}

static void registerRepairDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                  GpuSafeDialect, LLVM::LLVMDialect, memref::MemRefDialect,
                  ROCDL::ROCDLDialect, scf::SCFDialect, ub::UBDialect,
                  vector::VectorDialect>();
}

/// Repairs `module` to a fixed point: an exported callee that was inlined at
/// all its calls becomes an entry point, which the next round repairs. Returns
/// whether the module must be protected again.
static bool repairToFixedPoint(Operation *module, const CheckOptions &options) {
  DenseSet<Operation *> attempted;
  bool lostConvergentWrappers = false;
  for (bool hasChanged = true; hasChanged;) {
    RepairRound round(module, options);
    hasChanged = round.run(attempted);
    lostConvergentWrappers |= round.lostConvergentWrappers;
  }
  return lostConvergentWrappers;
}

LogicalResult gpusafe::repair(Operation *module, const CheckOptions &options) {
  DialectRegistry registry;
  registerRepairDialects(registry);
  for (StringRef name : registry.getDialectNames())
    module->getContext()->getOrLoadDialect(name);
  bool needsProtection = repairToFixedPoint(module, options);
  if (!needsProtection)
    return success();
  PassManager passManager(module->getName());
  passManager.addPass(createProtect());
  return passManager.run(module);
}

namespace {
struct RepairPass : gpusafe::impl::RepairCollectivesBase<RepairPass> {
  using Base::Base;
  void getDependentDialects(DialectRegistry &registry) const override {
    registerRepairDialects(registry);
  }
  bool canScheduleOn(RegisteredOperationName name) const override {
    return name.hasTrait<OpTrait::SymbolTable>();
  }
  LogicalResult initialize(MLIRContext *context) override {
    options = parseCheckOptions(context, target, *blockSize);
    return options;
  }
  void runOnOperation() override {
    bool needsProtection = repairToFixedPoint(getOperation(), *options);
    if (!needsProtection)
      return;
    OpPassManager pipeline(getOperation()->getName());
    pipeline.addPass(createProtect());
    if (failed(runPipeline(pipeline, getOperation())))
      signalPassFailure();
  }

  FailureOr<CheckOptions> options;
};
} // namespace
