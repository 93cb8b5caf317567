//===- SPIRVBackEnd.cpp - Code generation for Vulkan ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../CodeGen/BackEnd.h"
#include "../CodeGen/GenericPasses.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/Transforms/Passes.h"
#include "SPIRVPasses.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
class SPIRVBackEnd final : public BackEnd {
  /// SPIR-V can neither store a handle nor pass one to a function, so inlining
  /// and SROA must run even at -O0.
  std::unique_ptr<llvm::TargetMachine>
  createTargetMachine(const llvm::Module &,
                      const CodeGenContext &context) const override {
    return createMachineForCPU("", std::max(context.options.optLevel, 1U),
                               context);
  }

  void addPreparationPasses(PassList &passes,
                            const CodeGenContext &) const override {
    passes.addModulePass(gpusafe_spirv::InternalizeHelpersPass());
    addGenericPreparationPasses(passes);
    gpusafe_spirv::addPreparationPasses(passes);
  }

  /// This back end uses GlobalISel, so it needs none of the generic passes.
  void addLegalizationPasses(PassList &passes,
                             const CodeGenContext &) const override {
    gpusafe_spirv::addLegalizationPasses(passes);
  }

  void addEmissionPasses(PassList &passes,
                         const CodeGenContext &) const override {
    gpusafe_spirv::addEmissionPasses(passes);
  }

  /// A shader accesses its buffers and images only through handles.
  bool mayHaveResourceHandles(const CodeGenContext &) const override {
    return true;
  }

  FailureOr<bool> lowerHandleOps(ModuleOp module,
                                 const CodeGenContext &context) const override {
    auto addMarkPass = [](OpPassManager &pm) {
      pm.addPass(createMarkNonUniform());
    };
    if (failed(runPassPipeline(module, context.options.instrumentation,
                               addMarkPass)))
      return failure();
    insertShaderMarkers(module);
    return true;
  }

  PartitionOutput emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                           const CodeGenContext &context) const override {
    const CodeGenOptions &options = context.options;
    return {gpusafe_spirv::emitSPIRV(llvmModule, *context.machine,
                                     /*isBinary=*/options.format !=
                                         CodeFormat::Assembly,
                                     options.instrumentation.printAfterAll)};
  }
};
} // namespace

const BackEnd &gpusafe::getSPIRVBackEnd() {
  static const SPIRVBackEnd backEnd;
  return backEnd;
}
