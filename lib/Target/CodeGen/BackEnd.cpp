//===- BackEnd.cpp - Selects a back end; the default hooks ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BackEnd.h"
#include "../Optimizer/ValueBarriers.h"
#include "GenericPasses.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// The usual builds of LLVM have no DirectX back end, so the user runs that and
/// the optimiser.
class DXILBackEnd final : public BackEnd {
  bool hasTargetMachine() const override { return false; }
};
} // namespace

const BackEnd &BackEnd::get(const Target &target) {
  static const BackEnd cpuBackEnd;
  static const DXILBackEnd dxilBackEnd;
  switch (target.getInfo().getKind()) {
  case TargetKind::CPU:
    return cpuBackEnd;
  case TargetKind::NVPTX:
    return getNVPTXBackEnd();
  case TargetKind::AMDGPU:
    return getAMDGPUBackEnd();
  case TargetKind::SPIRV:
    return getSPIRVBackEnd();
  case TargetKind::DXIL:
    return dxilBackEnd;
  }
  llvm_unreachable("unknown kind of target");
}

CodeGenContext::CodeGenContext(Operation *source, const CodeGenOptions &options,
                               size_t partitionId)
    : source(source), options(options), backEnd(BackEnd::get(options.target)),
      partitionId(partitionId), target(options.target),
      guaranteedTarget(options.target) {}

std::unique_ptr<llvm::TargetMachine>
BackEnd::createMachineForCPU(StringRef cpu, unsigned optLevel,
                             const CodeGenContext &context) {
  [[maybe_unused]] static const bool isInitialized = [] {
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmParsers();
    llvm::InitializeAllAsmPrinters();
    return true;
  }();
  const Target &target = context.target;
  std::string error;
  const llvm::Target *llvmTarget =
      llvm::TargetRegistry::lookupTarget(target.triple, error);
  if (!llvmTarget) {
    emitError(context.source->getLoc(),
              "this LLVM was built without a back end for ")
        << target.chip;
    return nullptr;
  }
  llvm::TargetOptions targetOptions;
  targetOptions.UseInitArray = true;
  targetOptions.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(llvmTarget->createTargetMachine(
      target.triple, cpu, target.getFeatureString(), targetOptions,
      llvm::Reloc::PIC_, /*CM=*/std::nullopt,
      *llvm::CodeGenOpt::getLevel(std::min(optLevel, 3U))));
}

std::unique_ptr<llvm::TargetMachine>
BackEnd::createTargetMachine(const llvm::Module &,
                             const CodeGenContext &context) const {
  return createMachineForCPU(context.target.chip, context.options.optLevel,
                             context);
}

void BackEnd::addPreparationPasses(PassList &passes,
                                   const CodeGenContext &context) const {
  passes.addFunctionPasses(
      SetTargetAttributesPass(context.target, /*keepsFunctionFeatures=*/true));
  addGenericPreparationPasses(passes);
}

void BackEnd::addLegalizationPasses(PassList &passes,
                                    const CodeGenContext &context) const {
  addGenericLegalizationPasses(passes, context, FloatCapabilities());
}

bool BackEnd::mayHaveResourceHandles(const CodeGenContext &context) const {
  return context.target.isGPU() && context.options.optLevel > 0 &&
         hasScalarizableHandles(context.source, context.target);
}

FailureOr<bool> BackEnd::lowerHandleOps(ModuleOp module,
                                        const CodeGenContext &context) const {
  return scalarizeHandles(module, context.target);
}

std::string BackEnd::emitFile(llvm::Module &llvmModule,
                              llvm::CodeGenFileType type,
                              const CodeGenContext &context) {
  const InstrumentationOptions &instrumentation =
      context.options.instrumentation;
  SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  std::unique_ptr<llvm::legacy::PassManager> passes =
      createCodeGenPassManager(instrumentation.printAfterAll);
  passes->add(
      new llvm::TargetLibraryInfoWrapperPass(llvmModule.getTargetTriple()));
  if (context.machine->addPassesToEmitFile(
          *passes, stream, /*DwoOut=*/nullptr, type,
          /*DisableVerify=*/!instrumentation.verifyEach)) {
    bool isObject = type == llvm::CodeGenFileType::ObjectFile;
    llvmModule.getContext().emitError(
        "the back end for " + context.target.chip + " cannot emit " +
        (isObject ? "an object file" : "assembly"));
    return {};
  }
  passes->run(llvmModule);
  return std::string(bytes);
}

PartitionOutput BackEnd::emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                                  const CodeGenContext &context) const {
  llvm::CodeGenFileType type = context.options.format == CodeFormat::Assembly
                                   ? llvm::CodeGenFileType::AssemblyFile
                                   : llvm::CodeGenFileType::ObjectFile;
  return {emitFile(*llvmModule, type, context)};
}

SmallVector<std::string>
BackEnd::takeBytes(MutableArrayRef<PartitionOutput> outputs) {
  SmallVector<std::string> bytes;
  for (PartitionOutput &output : outputs)
    bytes.push_back(std::move(output.bytes));
  return bytes;
}

FailureOr<std::string>
BackEnd::mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
                      const CodeGenOptions &, Location) const {
  assert(outputs.size() == 1 && "only code for a GPU is partitioned");
  return std::move(outputs.front().bytes);
}
