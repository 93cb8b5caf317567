//===- LLVMPassRunner.cpp - Runs, prints and verifies LLVM passes ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's StandardInstrumentations are configured by `cl::opt`s, which all
// compilations of a process share. These callbacks take their options from the
// caller, and print the same banner:
//
//   ; *** IR Dump After instcombine on kernel ***
//
// A pass that preserves all analyses has not changed the IR, so the verifier
// does not run after it.

#include "LLVMPassRunner.h"
#include "../Optimizer/ValueBarriers.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using mlir::gpusafe::LLVMPassRunner;
using mlir::gpusafe::PassList;

bool PassList::select(StringRef name) {
  if (selectedName.empty())
    return true;
  if (isSelectionComplete || name != selectedName)
    return false;
  isSelectionComplete = true;
  return true;
}

void PassList::addFunctionPassManager(FunctionPassManager functionPasses) {
  if (!functionPasses.isEmpty())
    passes.addPass(
        createModuleToFunctionPassAdaptor(std::move(functionPasses)));
}

void PassList::addLLVMPasses(StringRef pipeline) {
  if (selectedName.empty())
    cantFail(builder.parsePassPipeline(passes, pipeline));
}

/// Prints `unit`, a module or a function, under the banner of `passName`.
template <typename Unit>
static void printUnitAfter(StringRef passName, StringRef unitName,
                           const Unit &unit) {
  // Standard error is unbuffered, and the printer writes each token alone.
  std::string text;
  raw_string_ostream stream(text);
  stream << "; *** IR Dump After " << passName << " on " << unitName << " ***\n"
         << unit;
  errs() << text;
}

void mlir::gpusafe::printIRAfter(StringRef name, const Module &module) {
  printUnitAfter(name, "[module]", module);
}

/// Returns whether the pass of class `className` only runs other passes or
/// manages analyses.
static bool isPassContainer(StringRef className) {
  static const std::vector<StringRef> suffixes = {
      "PassManager",           "PassAdaptor",
      "DevirtSCCRepeatedPass", "ModuleInlinerWrapperPass",
      "RequireAnalysisPass",   "InvalidateAnalysisPass"};
  return isSpecialPass(className, suffixes);
}

/// Returns the functions that a pass on `unit`, a function, a loop or an SCC of
/// the call graph, may change.
static SmallVector<const Function *, 1> getFunctionsOfUnit(const Any &unit) {
  if (const auto *function = any_cast<const Function *>(&unit))
    return {*function};
  if (const auto *loop = any_cast<const Loop *>(&unit))
    return {(*loop)->getHeader()->getParent()};
  SmallVector<const Function *, 1> functions;
  for (const LazyCallGraph::Node &node :
       *any_cast<const LazyCallGraph::SCC *>(unit))
    functions.push_back(&node.getFunction());
  return functions;
}

struct LLVMPassRunner::Impl {
  Impl(llvm::TargetMachine *machine,
       const InstrumentationOptions &instrumentation);

  void instrumentPass(StringRef className, const Any &unit, bool changed);
  /// Prints and verifies `unit`, a module or a function.
  template <typename Unit>
  void instrumentUnit(StringRef passName, const Unit &unit, bool changed);

  InstrumentationOptions instrumentation;
  bool hasInvalidIR = false;
  PassInstrumentationCallbacks callbacks;
  // Each manager must be destroyed before the one above it.
  LoopAnalysisManager loopAnalyses;
  FunctionAnalysisManager functionAnalyses;
  CGSCCAnalysisManager sccAnalyses;
  ModuleAnalysisManager moduleAnalyses;
  PassBuilder builder;
};

LLVMPassRunner::Impl::Impl(llvm::TargetMachine *machine,
                           const InstrumentationOptions &instrumentation)
    : instrumentation(instrumentation),
      builder(machine, PipelineTuningOptions(), /*PGOOpt=*/std::nullopt,
              &callbacks) {
  builder.registerModuleAnalyses(moduleAnalyses);
  builder.registerCGSCCAnalyses(sccAnalyses);
  builder.registerFunctionAnalyses(functionAnalyses);
  builder.registerLoopAnalyses(loopAnalyses);
  builder.crossRegisterProxies(loopAnalyses, functionAnalyses, sccAnalyses,
                               moduleAnalyses);
  // Callbacks run in this order, so the printed IR has no value barriers.
  registerOptimizerWorkarounds(callbacks);
  if (!instrumentation.printAfterAll && !instrumentation.verifyEach)
    return;
  callbacks.registerAfterPassCallback([this](StringRef className,
                                             const Any &unit,
                                             const PreservedAnalyses &kept) {
    instrumentPass(className, unit, !kept.areAllPreserved());
  });
  callbacks.registerAfterPassInvalidatedCallback(
      [this](StringRef className, const PreservedAnalyses &) {
        if (this->instrumentation.printAfterAll && !isPassContainer(className))
          printUnitAfter(callbacks.getPassNameForClassName(className),
                         "[deleted loop or SCC]", "");
      });
  callbacks.registerShouldRunOptionalPassCallback(
      [this](StringRef, const Any &) { return !hasInvalidIR; });
}

void LLVMPassRunner::Impl::instrumentPass(StringRef className, const Any &unit,
                                          bool changed) {
  if ((!changed && !instrumentation.printAfterAll) ||
      isPassContainer(className))
    return;
  // The name of one of our passes is already its name in a pipeline.
  StringRef passName = callbacks.getPassNameForClassName(className);
  if (passName.empty())
    passName = className;
  if (const auto *module = any_cast<const Module *>(&unit))
    return instrumentUnit(passName, **module, changed);
  for (const Function *function : getFunctionsOfUnit(unit))
    instrumentUnit(passName, *function, changed);
}

static bool isBrokenUnit(const Module &module, raw_ostream &errors) {
  return verifyModule(module, &errors);
}

static bool isBrokenUnit(const Function &function, raw_ostream &errors) {
  return verifyFunction(function, &errors);
}

template <typename Unit>
void LLVMPassRunner::Impl::instrumentUnit(StringRef passName, const Unit &unit,
                                          bool changed) {
  StringRef unitName =
      std::is_same_v<Unit, Module> ? "[module]" : unit.getName();
  if (instrumentation.printAfterAll)
    printUnitAfter(passName, unitName, unit);
  // A pass that reports an error may leave its rewrite incomplete.
  LLVMContext &context = unit.getContext();
  if (!instrumentation.verifyEach || !changed ||
      context.getDiagHandlerPtr()->HasErrors)
    return;
  std::string errors;
  raw_string_ostream stream(errors);
  if (!isBrokenUnit(unit, stream))
    return;
  hasInvalidIR = true;
  context.emitError("invalid LLVM IR after " + passName + " on " + unitName +
                    ": " + errors);
}

LLVMPassRunner::LLVMPassRunner(llvm::TargetMachine *machine,
                               const InstrumentationOptions &instrumentation)
    : impl(std::make_unique<Impl>(machine, instrumentation)) {}

LLVMPassRunner::~LLVMPassRunner() = default;

PassBuilder &LLVMPassRunner::getPassBuilder() { return impl->builder; }

PassInstrumentationCallbacks &LLVMPassRunner::getCallbacks() {
  return impl->callbacks;
}

void LLVMPassRunner::run(Module &module, ModulePassManager &passes) {
  passes.run(module, impl->moduleAnalyses);
  impl->moduleAnalyses.clear();
  impl->sccAnalyses.clear();
  impl->functionAnalyses.clear();
  impl->loopAnalyses.clear();
}

void LLVMPassRunner::run(Module &module,
                         function_ref<void(PassList &)> addPasses) {
  ModulePassManager passes;
  PassList list(passes, impl->builder);
  addPasses(list);
  run(module, passes);
}

void LLVMPassRunner::instrumentStep(StringRef name, const Module &module) {
  impl->instrumentUnit(name, module, /*changed=*/true);
}

/// Returns whether the legacy `pass` only computes an analysis.
static bool isLegacyAnalysis(Pass &pass) {
  const PassInfo *info = Pass::lookupPassInfo(pass.getPassID());
  return pass.getAsImmutablePass() || (info && info->isAnalysis());
}

void mlir::gpusafe::PrintingPassManager::add(llvm::Pass *pass) {
  // The base class may delete `pass`, so its printer is created first.
  llvm::Pass *printer = nullptr;
  if (printAfterAll && !isLegacyAnalysis(*pass))
    printer = pass->createPrinterPass(
        errs(), ("; *** IR Dump After " + pass->getPassName() + " ***").str());
  PassManager::add(pass);
  if (printer)
    PassManager::add(printer);
}
