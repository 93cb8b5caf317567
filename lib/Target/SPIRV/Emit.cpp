//===- Emit.cpp - Runs LLVM's SPIR-V back end -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end's instructions are recorded instead of written, so that they can
// be post-processed.

#include "../CodeGen/LLVMPassRunner.h"
#include "Module.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
class RecordingStreamer : public MCStreamer {
public:
  RecordingStreamer(MCContext &context, SPIRVModule &module)
      : MCStreamer(context), module(module) {}

  void emitInstruction(const MCInst &inst, const MCSubtargetInfo &) override {
    module.append(inst);
  }
  bool emitSymbolAttribute(MCSymbol *, MCSymbolAttr) override { return true; }
  void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}

private:
  SPIRVModule &module;
};
} // namespace

/// Follows `TargetMachine::addPassesToEmitFile`, which takes no streamer.
static void runBackEnd(Module &llvmModule, TargetMachine &machine,
                       SPIRVModule &module, bool printAfterAll) {
  mlir::gpusafe::PrintingPassManager passes(printAfterAll);
  auto *moduleInfo = new MachineModuleInfoWrapperPass(&machine);
  TargetPassConfig *config = machine.createPassConfig(passes);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(moduleInfo);
  passes.add(new TargetLibraryInfoWrapperPass(llvmModule.getTargetTriple()));
  passes.add(new RuntimeLibraryInfoWrapper(llvmModule.getTargetTriple()));
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  passes.add(machine.getTarget().createAsmPrinter(
      machine, std::make_unique<RecordingStreamer>(
                   moduleInfo->getMMI().getContext(), module)));
  passes.add(createFreeMachineFunctionPass());
  passes.run(llvmModule);
}

/// Reports the calls that remain of functions without a body. The back end
/// replaces those of its built-in functions.
static void reportUndefinedFunctions(const SPIRVModule &module,
                                     Module &llvmModule) {
  DenseMap<Id, std::string> names;
  const SPIRVInstruction *declaration = nullptr;
  for (const SPIRVInstruction &instruction : module.instructions) {
    if (instruction.name == "OpName")
      names[instruction.getId(0)] = instruction.getString(1);
    if (instruction.name == "OpFunction")
      declaration = &instruction;
    if (instruction.name == "OpLabel")
      declaration = nullptr;
    if (instruction.name != "OpFunctionEnd" || !declaration)
      continue;
    const std::string &name = names[declaration->getId(0)];
    Function *function = llvmModule.getFunction(name);
    auto *call = function && !function->user_empty()
                     ? dyn_cast<CallBase>(function->user_back())
                     : nullptr;
    if (call)
      reportUnsupported(*call, "the function has no definition");
    else
      llvmModule.getContext().emitError("the function '" + name +
                                        "' has no definition");
  }
}

std::string gpusafe_spirv::emitSPIRV(std::unique_ptr<llvm::Module> &llvmModule,
                                     TargetMachine &machine, bool isBinary,
                                     bool printAfterAll) {
  ExecutionModes modes = ExecutionModes::extractFrom(*llvmModule);
  // The back end would keep a constant pointer into a variable in memory, which
  // SPIR-V forbids.
  convertUsersOfConstantsToInstructions(map_to_vector(
      llvmModule->globals(),
      [](GlobalVariable &global) -> Constant * { return &global; }));
  // The back end's loop passes would move or drop what carries a marker.
  machine.setOptLevel(CodeGenOptLevel::None);
  SPIRVModule module(machine);
  LLVMContext &context = llvmModule->getContext();
  // The signal handlers, and the back end's module analysis, are process-wide.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  CrashRecoveryContext::Enable();
  bool hasCompleted = CrashRecoveryContext().RunSafely(
      [&] { runBackEnd(*llvmModule, machine, module, printAfterAll); });
  CrashRecoveryContext::Disable();
  if (!hasCompleted) {
    BuryPointer(std::move(llvmModule));
    context.emitError("LLVM's SPIR-V back end cannot compile this shader; "
                      "--emit llvm shows what it was given");
    return "";
  }
  postProcess(module, modes);
  if (any_of(*llvmModule, isEntryPoint))
    reportUndefinedFunctions(module, *llvmModule);
  return isBinary ? module.writeBinary() : module.writeAssembly();
}
