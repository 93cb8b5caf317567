//===- AMDGPUBackEnd.cpp - Code generation for AMD GPUs -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../CodeGen/BackEnd.h"
#include "../CodeGen/GenericPasses.h"
#include "../CodeGen/Toolkit.h"
#include "AMDGPUPasses.h"
#include "GCNOutput.h"
#include "GpuSafe/Models/DeviceCode.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/MC/MCSubtargetInfo.h"

namespace mlir::gpusafe::amdgpu {
namespace {
class AMDGPUBackEnd final : public BackEnd {
  ArrayAttr getRequestedLibraries(Attribute targetAttr) const override {
    auto rocdlTarget = dyn_cast<ROCDL::ROCDLTargetAttr>(targetAttr);
    return rocdlTarget ? rocdlTarget.getLink() : nullptr;
  }
  const Toolkit *getToolkit() const override { return &rocmToolkit; }
  void addPreparationPasses(PassList &passes,
                            const CodeGenContext &context) const override;
  void addLibraryPasses(PassList &passes,
                        const CodeGenContext &context) const override;
  void addLegalizationPasses(PassList &passes,
                             const CodeGenContext &context) const override;
  void registerPassFilters(
      llvm::PassInstrumentationCallbacks &callbacks) const override {
    registerUniformCombineFilter(callbacks);
  }
  PartitionOutput emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                           const CodeGenContext &context) const override;
  FailureOr<std::string> mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
                                      const CodeGenOptions &options,
                                      Location loc) const override;
};
} // namespace

void AMDGPUBackEnd::addPreparationPasses(PassList &passes,
                                         const CodeGenContext &context) const {
  std::optional<unsigned> version =
      getDeclaredCodeObjectVersion(context.source);
  passes.addModulePass(
      SetCodeObjectVersionPass(version.value_or(defaultCodeObjectVersion)));
  BackEnd::addPreparationPasses(passes, context);
  passes.addFunctionPasses(ProtectIntrinsicOperandsPass());
}

void AMDGPUBackEnd::addLibraryPasses(PassList &passes,
                                     const CodeGenContext &context) const {
  passes.addModulePass(DefineControlConstantsPass(context.target));
  passes.addFunctionPasses(FreezeOcmlConversionsPass());
}

void AMDGPUBackEnd::addLegalizationPasses(PassList &passes,
                                          const CodeGenContext &context) const {
  const CodeGenOptions &options = context.options;
  // LLVM IR output may be optimised again, so it keeps its opaque copies.
  if (options.optLevel > 1 && options.format >= CodeFormat::Assembly)
    passes.addFunctionPasses(RemoveRedundantSoftWQMPass());
  BackEnd::addLegalizationPasses(passes, context);

  auto hasFeature = [&](StringRef feature) {
    return context.machine->getMCSubtargetInfo()->checkFeatures(feature);
  };
  // These run at -O0 too, since `llc` may compile the IR at another level.
  passes.addFunctionPasses(
      ProtectIrreducibleCyclesPass(),
      // This precedes the opaque copies, which would hide its operands' bounds.
      ProtectDivisionsPass(/*isOptimized=*/options.optLevel > 0),
      ProtectIntegerCombinesPass(),
      includeIf(hasFeature("+dot7-insts"), ProtectDotProductsPass()),
      ProtectByteSelectionsPass(),
      includeIf(hasFeature("+ashr-pk-insts"), ProtectSaturatedShiftsPass()),
      includeIf(hasFeature("+sdwa"), ProtectSDWAPass()),
      includeIf(hasFeature("+bitop3-insts"), ProtectBitOp3Pass()),
      ProtectFloatCombinesPass(), ProtectSignedZerosPass(),
      ProtectUniformityPass(), ProtectUniformBranchesPass(),
      ProtectFloatAtomicsPass(),
      includeIf(hasFeature("+priv-enabled-trap2-nop-bug"), ProtectTrapsPass()),
      ProtectDPPPass(), ProtectFatPointersPass());
}

PartitionOutput
AMDGPUBackEnd::emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                        const CodeGenContext &context) const {
  PartitionOutput output = BackEnd::emitCode(llvmModule, context);
  // An object file has no private labels, but concatenated assembly shares one
  // scope for them.
  if (context.partitionId && context.options.format == CodeFormat::Assembly)
    output.bytes =
        renamePrivateLabels(output.bytes, *llvmModule, context.partitionId);
  return output;
}

FailureOr<std::string>
AMDGPUBackEnd::mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
                            const CodeGenOptions &options, Location loc) const {
  SmallVector<std::string> partitions = takeBytes(outputs);
  if (options.format >= CodeFormat::Binary)
    return linkCodeObject(partitions, loc);
  if (partitions.size() == 1)
    return std::move(partitions.front());
  return mergeGCN(partitions);
}

} // namespace mlir::gpusafe::amdgpu

const mlir::gpusafe::BackEnd &mlir::gpusafe::getAMDGPUBackEnd() {
  static const amdgpu::AMDGPUBackEnd backEnd;
  return backEnd;
}
