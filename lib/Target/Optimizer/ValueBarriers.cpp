//===- ValueBarriers.cpp - Hides operands from a faulty pass --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's default pipelines have no extension point around a single pass, so
// pass instrumentation puts a *value barrier*, a call of an unknown pure
// function, on each hazard (Hazards.h) just before the pass:
//
//   %product = fmul float %a, %b
//   %hidden = call float @gpusafe.value_barrier(float %product)
//   %result = fptrunc float %hidden to half
//
// The barriers are erased right after the pass. No other pass sees them, so
// they affect neither inlining nor vectorization. They touch no memory and no
// control flow, so every cached analysis stays valid.
//
// The back ends use the legacy pass manager, in which two extra passes do this.
// That manager also adds the machine passes of MachinePasses.h.

#include "ValueBarriers.h"
#include "../CodeGen/LLVMPassRunner.h"
#include "../CodeGen/MachinePasses.h"
#include "Hazards.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Pass.h"

#include <functional>
#include <memory>

using namespace llvm;
using mlir::gpusafe::HazardList;

GPUSAFE_STATISTIC(numValueBarriers, "barriers",
                  "Number of value barriers inserted");

namespace {
/// The value barriers of the pass that is running.
class ValueBarrierSet {
public:
  void insertBarriers(ArrayRef<Use *> hazards, StringRef passName);
  /// Returns whether there was a barrier.
  bool eraseBarriers();

private:
  Function *getDeclaration(Module &module, Type *type);

  SmallMapVector<Type *, Function *, 4> declarations;
};
} // namespace

Function *ValueBarrierSet::getDeclaration(Module &module, Type *type) {
  Function *&declaration = declarations[type];
  if (declaration)
    return declaration;
  declaration = Function::Create(
      FunctionType::get(type, type, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, "gpusafe.value_barrier", module);
  declaration->setDoesNotAccessMemory();
  declaration->setDoesNotThrow();
  declaration->setWillReturn();
  declaration->setSpeculatable();
  return declaration;
}

void ValueBarrierSet::insertBarriers(ArrayRef<Use *> hazards,
                                     StringRef passName) {
  for (Use *use : hazards) {
    auto *position = cast<Instruction>(use->getUser());
    ++numValueBarriers;
    GPUSAFE_DEBUG("barriers") << "hiding operand " << use->getOperandNo()
                              << " from " << passName << ":" << *position;
    if (auto *phi = dyn_cast<PHINode>(position))
      position = phi->getIncomingBlock(*use)->getTerminator();
    IRBuilder<> builder(position);
    use->set(builder.CreateCall(
        getDeclaration(*position->getModule(), use->get()->getType()),
        use->get()));
  }
}

bool ValueBarrierSet::eraseBarriers() {
  if (declarations.empty())
    return false;
  for (Function *declaration : declarations.values()) {
    while (!declaration->use_empty()) {
      auto *barrier = cast<CallInst>(declaration->user_back());
      barrier->replaceAllUsesWith(barrier->getArgOperand(0));
      barrier->eraseFromParent();
    }
    declaration->eraseFromParent();
  }
  declarations.clear();
  return true;
}

/// Returns the hazards in `unit`, a function or a loop, of the pass named
/// `passName`.
static HazardList findHazards(StringRef passName, const Any &unit) {
  using namespace mlir::gpusafe;
  if (passName == "LoopIdiomRecognizePass")
    return findLoopIdiomHazards(*any_cast<const Loop *>(unit)->getHeader());
  auto *findInFunction =
      StringSwitch<HazardList (*)(Function &)>(passName)
          .Case("InstCombinePass", findInstCombineHazards)
          .Case("VectorCombinePass", findVectorCombineHazards)
          .Case("ConstraintEliminationPass", findConstraintEliminationHazards)
          .Case("AggressiveInstCombinePass", findAggressiveInstCombineHazards)
          .Case("SimplifyCFGPass", findSimplifyCFGHazards)
          .Case("DSEPass", findDeadStoreEliminationHazards)
          .Case("MemCpyOptPass", findMemCpyOptHazards)
          .Default(nullptr);
  if (!findInFunction)
    return {};
  return findInFunction(
      *const_cast<Function *>(any_cast<const Function *>(unit)));
}

void mlir::gpusafe::registerOptimizerWorkarounds(
    PassInstrumentationCallbacks &callbacks) {
  auto barriers = std::make_shared<ValueBarrierSet>();
  callbacks.registerBeforeNonSkippedPassCallback(
      [barriers](StringRef passName, const Any &unit) {
        barriers->insertBarriers(findHazards(passName, unit), passName);
      });
  callbacks.registerAfterPassCallback(
      [barriers](StringRef, const Any &, const PreservedAnalyses &) {
        barriers->eraseBarriers();
      });
}

namespace {
/// A step of the legacy pass manager before or after a pass of the back end.
class LegacyBarrierPass : public FunctionPass {
public:
  using Action = std::function<bool(Function &)>;

  LegacyBarrierPass(StringRef name, Action action)
      : FunctionPass(id), name(name), action(std::move(action)) {}

  StringRef getPassName() const override { return name; }
  bool runOnFunction(Function &function) override { return action(function); }
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
  }

private:
  static inline char id = 0;
  StringRef name;
  Action action;
};

class BarrierPassManager : public mlir::gpusafe::PrintingPassManager {
public:
  using PrintingPassManager::PrintingPassManager;
  void add(Pass *pass) override;

private:
  ValueBarrierSet barriers;
};
} // namespace

void BarrierPassManager::add(Pass *pass) {
  using namespace mlir::gpusafe;
  if (std::unique_ptr<llvm::Pass> machinePass =
          createMemoryOperandPass(pass->getPassName()))
    PrintingPassManager::add(machinePass.release());
  auto *findInFunction =
      StringSwitch<HazardList (*)(Function &)>(pass->getPassName())
          .Case("AMDGPU atomic optimizations", findAtomicOptimizerHazards)
          .Case("AMDGPU Promote Alloca", findPromoteAllocaHazards)
          .Case("Expand Atomic instructions", findAtomicExpandHazards)
          .Case("Straight line strength reduction", findStrengthReduceHazards)
          .Case("Structurize control flow", findStructurizerHazards)
          .Default(nullptr);
  if (!findInFunction)
    return PrintingPassManager::add(pass);
  PrintingPassManager::add(new LegacyBarrierPass(
      "Insert value barriers",
      [this, findInFunction,
       passName = pass->getPassName().str()](Function &function) {
        HazardList hazards = findInFunction(function);
        barriers.insertBarriers(hazards, passName);
        return !hazards.empty();
      }));
  PrintingPassManager::add(pass);
  PrintingPassManager::add(
      new LegacyBarrierPass("Erase value barriers", [this](Function &) {
        return barriers.eraseBarriers();
      }));
}

std::unique_ptr<legacy::PassManager>
mlir::gpusafe::createCodeGenPassManager(bool printAfterAll) {
  return std::make_unique<BarrierPassManager>(printAfterAll);
}
