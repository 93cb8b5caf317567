//===- VersionAccumulators.cpp - Accumulators of LLVM IR in registers -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// This is --gpusafe-promote-accumulators for pointers. A pointer has no extent,
// so the test compares the element with the range of each other access:
//
//   for (k = 0; k < n; ++k) out[i] += a[k];
// becomes
//   if (n is large && (&out[i] + 1 <= &a[0] || &a[n - 1] + 1 <= &out[i])) {
//     sum = out[i]; for (k = 0; k < n; ++k) sum += a[k]; out[i] = sum;
//   } else { the original loop }
//
// LLVM's LoopVersioningLICM is meant for this, but it tests even a short loop,
// and its dependence analysis assumes that a variable stride is 1.

#include "VersionAccumulators.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

/// A loop with fewer back edges does not pay for the range checks.
static constexpr unsigned minVersionedBackedges = 7;
static constexpr unsigned maxRangeChecks = 32, maxVersionedLoopSize = 256;

namespace {
class AccumulatorVersioning {
public:
  AccumulatorVersioning(Loop &loop, LoopInfo &loops, DominatorTree &dominators,
                        ScalarEvolution &evolution, AAResults &aliases)
      : loop(loop), loops(loops), dominators(dominators), evolution(evolution),
        aliases(aliases), predicated(evolution, loop),
        expander(evolution, "accumulator") {}

  bool isLegal();
  void rewrite();

private:
  /// A store of an accumulator, and the addresses of another access in the
  /// first and in the last iteration.
  struct AddressRange {
    StoreInst *store;
    const SCEV *first, *last;
    uint64_t byteCount;
  };

  bool collectAccesses(SmallVectorImpl<Instruction *> &accesses);
  bool addRangeCheck(StoreInst *store, Instruction *access);
  uint64_t getByteCount(const Instruction *access) const {
    return evolution.getDataLayout().getTypeStoreSize(getLoadStoreType(access));
  }
  Value *emitOverlapCheck(Instruction *position);
  void versionLoop();
  void promoteAccumulator(ArrayRef<Instruction *> accesses, BasicBlock *exit);

  Loop &loop;
  LoopInfo &loops;
  DominatorTree &dominators;
  ScalarEvolution &evolution;
  AAResults &aliases;
  /// Assumes that narrow indices do not wrap, which the check then tests.
  PredicatedScalarEvolution predicated;
  SCEVExpander expander;

  const SCEV *backedgeCount = nullptr;
  /// The loads and stores of each accumulator, in the order of an iteration.
  MapVector<Value *, SmallVector<Instruction *>> accumulators;
  SmallVector<AddressRange> ranges;
};
} // namespace

static bool isInvariantStore(const Instruction *instruction, const Loop &loop) {
  const auto *store = dyn_cast<StoreInst>(instruction);
  return store && loop.isLoopInvariant(store->getPointerOperand());
}

/// Lists the accesses of the loop. Fails unless each is plain and executes in
/// every iteration, and nothing else has an effect or involves other threads.
bool AccumulatorVersioning::collectAccesses(
    SmallVectorImpl<Instruction *> &accesses) {
  LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  unsigned instructionCount = 0;
  for (BasicBlock *block : blocks) {
    for (Instruction &instruction : *block) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (++instructionCount > maxVersionedLoopSize ||
          (call && (call->isConvergent() || call->cannotDuplicate())))
        return false;
      if (!instruction.mayReadOrWriteMemory() &&
          !instruction.mayHaveSideEffects())
        continue;
      if (!isa<LoadInst, StoreInst>(instruction) || instruction.isAtomic() ||
          instruction.isVolatile() ||
          getLoadStoreType(&instruction)->isScalableTy() ||
          !dominators.dominates(block, loop.getLoopLatch()))
        return false;
      accesses.push_back(&instruction);
    }
  }
  // An innermost loop may still contain an irreducible cycle.
  return !containsIrreducibleCFG<const BasicBlock *>(blocks, loops);
}

/// Records the range of `access`. Each of its addresses is in one object, so
/// they move in one direction, and the first and the last bound them.
bool AccumulatorVersioning::addRangeCheck(StoreInst *store,
                                          Instruction *access) {
  Value *pointer = getLoadStorePointerOperand(access);
  // Only generic and global pointers are plain addresses on both vendors.
  if (pointer->getType() != store->getPointerOperandType() ||
      pointer->getType()->getPointerAddressSpace() > 1)
    return false;
  const SCEV *first = evolution.getSCEV(pointer), *last = first;
  if (!evolution.isLoopInvariant(first, &loop)) {
    const SCEVAddRecExpr *recurrence = predicated.getAsAddRec(pointer);
    if (!recurrence || recurrence->getLoop() != &loop ||
        !recurrence->isAffine())
      return false;
    first = recurrence->getStart();
    last = recurrence->evaluateAtIteration(backedgeCount, evolution);
  }
  ranges.push_back({store, first, last, getByteCount(access)});
  return ranges.size() <= maxRangeChecks && expander.isSafeToExpand(first) &&
         expander.isSafeToExpand(last);
}

bool AccumulatorVersioning::isLegal() {
  SmallVector<Instruction *> accesses;
  if (!loop.isLoopSimplifyForm() ||
      loop.getExitingBlock() != loop.getLoopLatch() || !loop.getExitBlock() ||
      !collectAccesses(accesses))
    return false;
  backedgeCount = evolution.getBackedgeTakenCount(&loop);
  if (isa<SCEVCouldNotCompute>(backedgeCount) ||
      !expander.isSafeToExpand(backedgeCount) ||
      evolution.getUnsignedRangeMax(backedgeCount).ult(minVersionedBackedges))
    return false;
  for (Instruction *candidate : accesses) {
    Value *pointer = getLoadStorePointerOperand(candidate);
    if (!isInvariantStore(candidate, loop) || accumulators.contains(pointer))
      continue;
    for (Instruction *access : accesses) {
      Value *other = getLoadStorePointerOperand(access);
      if (other == pointer) {
        if (getLoadStoreType(access) != getLoadStoreType(candidate))
          return false;
        accumulators[pointer].push_back(access);
      } else if (!accumulators.contains(other) &&
                 !aliases.isNoAlias(MemoryLocation::getBeforeOrAfter(pointer),
                                    MemoryLocation::getBeforeOrAfter(other)) &&
                 !addRangeCheck(cast<StoreInst>(candidate), access)) {
        return false;
      }
    }
  }
  // LICM needs no help with a loop that needs no check.
  return !ranges.empty();
}

/// Emits whether an assumption fails, or a range overlaps an accumulator.
Value *AccumulatorVersioning::emitOverlapCheck(Instruction *position) {
  Value *isUnsafe =
      expander.expandCodeForPredicate(&predicated.getPredicate(), position);
  IRBuilder<> builder(position);
  auto emitEnd = [&](Value *address, uint64_t byteCount) {
    return builder.CreatePtrAdd(address, builder.getInt64(byteCount));
  };
  for (const AddressRange &range : ranges) {
    Value *start = range.store->getPointerOperand();
    Value *end = emitEnd(start, getByteCount(range.store));
    Value *first = expander.expandCodeFor(range.first, nullptr, position);
    Value *last = expander.expandCodeFor(range.last, nullptr, position);
    Value *isAscending = builder.CreateICmpULE(first, last);
    Value *lowest = builder.CreateSelect(isAscending, first, last);
    Value *highest = builder.CreateSelect(isAscending, last, first);
    Value *startsBelowEnd = builder.CreateICmpULT(lowest, end);
    Value *endsAboveStart =
        builder.CreateICmpUGT(emitEnd(highest, range.byteCount), start);
    // A range may be poison where an assumption fails.
    isUnsafe = builder.CreateLogicalOr(
        isUnsafe, builder.CreateAnd(startsBelowEnd, endsAboveStart));
  }
  return isUnsafe;
}

/// Makes `loop` the version without overlap, and a copy of it the fallback.
void AccumulatorVersioning::versionLoop() {
  formLCSSA(loop, dominators, &loops, &evolution);
  BasicBlock *guard = loop.getLoopPreheader(), *exit = loop.getExitBlock();
  Value *count =
      expander.expandCodeFor(backedgeCount, nullptr, guard->getTerminator());
  BasicBlock *check =
      SplitBlock(guard, guard->getTerminator(), &dominators, &loops);
  Value *isUnsafe = emitOverlapCheck(check->getTerminator());
  BasicBlock *preheader =
      SplitBlock(check, check->getTerminator(), &dominators, &loops);

  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> copiedBlocks;
  cloneLoopWithPreheader(preheader, guard, &loop, copies, ".overlap", &loops,
                         &dominators, copiedBlocks);
  remapInstructionsInBlocks(copiedBlocks, copies);
  for (PHINode &phi : exit->phis()) {
    Value *value = phi.getIncomingValue(0), *copy = copies.lookup(value);
    phi.addIncoming(copy ? copy : value,
                    cast<BasicBlock>(copies[loop.getLoopLatch()]));
    evolution.forgetValue(&phi);
  }
  auto *fallback = cast<BasicBlock>(copies[preheader]);
  ReplaceInstWithInst(check->getTerminator(),
                      BranchInst::Create(fallback, preheader, isUnsafe));
  Value *isShort =
      IRBuilder<>(guard->getTerminator())
          .CreateICmpULT(
              count, ConstantInt::get(count->getType(), minVersionedBackedges));
  ReplaceInstWithInst(guard->getTerminator(),
                      BranchInst::Create(fallback, check, isShort));
  dominators.changeImmediateDominator(exit, guard);
}

void AccumulatorVersioning::promoteAccumulator(ArrayRef<Instruction *> accesses,
                                               BasicBlock *exit) {
  BasicBlock *preheader = loop.getLoopPreheader(), *latch = loop.getLoopLatch();
  Instruction *finalStore = (*find_if(accesses, IsaPred<StoreInst>))->clone();
  finalStore->insertBefore(exit->getFirstInsertionPt());

  // The loop runs at least once, so it accesses the element in any case.
  Value *current = nullptr;
  PHINode *phi = nullptr;
  if (Instruction *first = accesses.front(); isa<LoadInst>(first)) {
    Instruction *initial = first->clone();
    initial->insertBefore(preheader->getTerminator()->getIterator());
    current = phi = PHINode::Create(initial->getType(), 2, "accumulator",
                                    loop.getHeader()->begin());
    phi->addIncoming(initial, preheader);
  }
  for (Instruction *access : accesses) {
    if (auto *store = dyn_cast<StoreInst>(access))
      current = store->getValueOperand();
    else
      access->replaceAllUsesWith(current);
    access->eraseFromParent();
  }
  if (phi)
    phi->addIncoming(current, latch);
  finalStore->setOperand(0, current);
}

void AccumulatorVersioning::rewrite() {
  versionLoop();
  expander.clear();
  evolution.forgetTopmostLoop(&loop);
  BasicBlock *exit =
      SplitEdge(loop.getLoopLatch(), loop.getExitBlock(), &dominators, &loops);
  for (ArrayRef<Instruction *> accesses : make_second_range(accumulators))
    promoteAccumulator(accesses, exit);
}

/// Returns whether `loop` passes the tests that need no analysis but loops.
static bool isAccumulatorCandidate(const Loop &loop) {
  // The fallback of a kernel pass has vectorization disabled.
  if (!loop.isInnermost() || hasVectorizeTransformation(&loop) & TM_Disable)
    return false;
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, [&](const Instruction &instruction) {
      return isInvariantStore(&instruction, loop);
    });
  });
}

bool mlir::gpusafe::VersionAccumulatorsPass::rewrite(
    Function &function, FunctionAnalysisManager &analyses) {
  if (function.size() == 1 || function.hasOptSize())
    return false;
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  bool isChanged = false;
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (!isAccumulatorCandidate(*loop))
      continue;
    auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    isChanged |= simplifyLoop(loop, &dominators, &loops, &evolution,
                              /*AC=*/nullptr, /*MSSAU=*/nullptr,
                              /*PreserveLCSSA=*/false);
    AccumulatorVersioning versioning(*loop, loops, dominators, evolution,
                                     analyses.getResult<AAManager>(function));
    if (!versioning.isLegal())
      continue;
    versioning.rewrite();
    isChanged = true;
  }
  return isChanged;
}

void mlir::gpusafe::registerAccumulatorPromotion(PassBuilder &builder) {
  // The loops are rotated by then, and not yet unrolled at run time.
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &passes, OptimizationLevel level) {
        if (level.getSpeedupLevel() > 1)
          passes.addPass(VersionAccumulatorsPass());
      });
}
