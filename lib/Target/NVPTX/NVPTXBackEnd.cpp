//===- NVPTXBackEnd.cpp - Code generation for NVIDIA GPUs -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../CodeGen/BackEnd.h"
#include "../CodeGen/GenericPasses.h"
#include "../CodeGen/Toolkit.h"
#include "NVPTXPasses.h"
#include "PTXOutput.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
class NVPTXBackEnd final : public BackEnd {
  ArrayAttr getRequestedLibraries(Attribute targetAttr) const override {
    auto nvvmTarget = dyn_cast<NVVM::NVVMTargetAttr>(targetAttr);
    return nvvmTarget ? nvvmTarget.getLink() : nullptr;
  }
  const Toolkit *getToolkit() const override { return &cudaToolkit; }
  void selectISAVersion(const llvm::Module &llvmModule,
                        CodeGenContext &context) const override;
  std::unique_ptr<llvm::TargetMachine>
  createTargetMachine(const llvm::Module &llvmModule,
                      const CodeGenContext &context) const override;
  void addPreparationPasses(PassList &passes,
                            const CodeGenContext &context) const override;
  void addLibraryPasses(PassList &passes,
                        const CodeGenContext &) const override {
    passes.addModulePass(nvptx::ConfigureLibdevicePass());
  }
  void addLegalizationPasses(PassList &passes,
                             const CodeGenContext &context) const override;
  bool observesActiveThreads(const llvm::CallBase &call) const override;
  PartitionOutput emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                           const CodeGenContext &context) const override;
  FailureOr<std::string> mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
                                      const CodeGenOptions &options,
                                      Location loc) const override;
};
} // namespace

const BackEnd &gpusafe::getNVPTXBackEnd() {
  static const NVPTXBackEnd backEnd;
  return backEnd;
}

/// Returns whether `instruction` is inline assembly, or an atomic on more than
/// 64 bits.
static bool mayNeedLatestPTX(const llvm::Instruction &instruction) {
  const auto *call = dyn_cast<llvm::CallBase>(&instruction);
  if (call && call->isInlineAsm())
    return true;
  auto isWide = [](const llvm::Value *value) {
    return value->getType()->getPrimitiveSizeInBits() > 64;
  };
  return instruction.isAtomic() &&
         (isWide(&instruction) || llvm::any_of(instruction.operands(), isWide));
}

/// Returns a PTX version that has every instruction that `llvmModule` may use.
/// A lower version loads on older drivers, so plain code gets the base version.
static unsigned getSufficientPTXVersion(const llvm::Module &llvmModule) {
  // The latest version before CUDA 13. Nothing in LLVM 22 needs a later one,
  // except chips that imply it.
  constexpr unsigned latestVersion = 88;
  // That of CUDA 11.8, which has all that plain kernels and our sequences need.
  constexpr unsigned baseVersion = 78;
  static const llvm::Regex baseIntrinsics(
      R"(^llvm\.nvvm\.(activemask|bar\.warp\.sync|barrier\.cta\.|bmsk\.)"
      R"(|fsh[lr]\.clamp|match\.|move\.|membar\.|prmt|shfl\.sync\.|vote\.|zext\.clamp)"
      R"(|read\.ptx\.sreg\.(n?tid\.|n?ctaid\.|lane|warp|clock)))");
  for (const llvm::Function &function : llvmModule) {
    StringRef name = function.getName();
    if ((name.starts_with("llvm.nvvm.") && !baseIntrinsics.match(name)) ||
        llvm::any_of(llvm::instructions(function), mayNeedLatestPTX))
      return latestVersion;
  }
  return baseVersion;
}

void NVPTXBackEnd::selectISAVersion(const llvm::Module &llvmModule,
                                    CodeGenContext &context) const {
  const CodeGenOptions &options = context.options;
  unsigned &version = context.target.ptxVersion;
  version = options.ptxVersion
                ? options.ptxVersion
                : std::max(version, getSufficientPTXVersion(llvmModule));
  GPUSAFE_DEBUG("codegen") << "PTX version " << version;
  if (options.ptxVersion || options.format >= CodeFormat::Assembly)
    context.guaranteedTarget.ptxVersion = version;
}

/// Gives `machine` the pointer sizes of `layout`, which has 32-bit pointers to
/// shared, constant and local memory in modules from Triton and from clang's
/// `-fcuda-short-ptr`.
///
/// LLVM 22 has no supported way to do this for one compilation. Instruction
/// selection reads pointer sizes from the machine, whose layout is a protected
/// constant. Its constructor computes that from `-nvptx-short-ptr`, a `cl::opt`
/// that all threads and all other users of LLVM in the process share, and
/// ignores `MCTargetOptions::ABIName`. NVPTXTargetMachine has no public header,
/// so it cannot be subclassed either.
static void overrideDataLayout(llvm::TargetMachine &machine,
                               const llvm::DataLayout &layout) {
  struct Accessor : llvm::TargetMachine {
    static const llvm::DataLayout &getLayout(llvm::TargetMachine &machine) {
      return machine.*&Accessor::DL;
    }
  };
  const_cast<llvm::DataLayout &>(Accessor::getLayout(machine)) = layout;
}

std::unique_ptr<llvm::TargetMachine>
NVPTXBackEnd::createTargetMachine(const llvm::Module &llvmModule,
                                  const CodeGenContext &context) const {
  std::unique_ptr<llvm::TargetMachine> machine =
      BackEnd::createTargetMachine(llvmModule, context);
  if (machine && !machine->isCompatibleDataLayout(llvmModule.getDataLayout()))
    overrideDataLayout(*machine, llvmModule.getDataLayout());
  return machine;
}

void NVPTXBackEnd::addPreparationPasses(PassList &passes,
                                        const CodeGenContext &context) const {
  // A function's own features would name another PTX version.
  passes.addFunctionPasses(
      SetTargetAttributesPass(context.target, /*keepsFunctionFeatures=*/false));
  addGenericPreparationPasses(passes);
  passes.addModulePass(nvptx::MarkCudaAtomicsPass());
}

void NVPTXBackEnd::addLegalizationPasses(PassList &passes,
                                         const CodeGenContext &context) const {
  unsigned optLevel = context.options.optLevel;
  unsigned smVersion = getNVIDIAComputeCapability(context.target.chip);
  addGenericLegalizationPasses(passes, context,
                               {.hasBFloatFma = smVersion >= 80,
                                .hasIntegerToBFloat = smVersion >= 90,
                                .hasX87SignOperations = false});
  passes.addModulePass(nvptx::CheckVariablesPass());
  passes.addModulePass(nvptx::ExpandRemaindersPass());
  passes.addModulePass(nvptx::LegalizeSignaturesPass());
  passes.addModulePass(nvptx::InitializeSharedMemoryPass());
  passes.addModulePass(nvptx::FlattenInitializersPass());
  // This shows LowerAtomicsPass which byval parameters are in local memory.
  passes.addFunctionPasses(nvptx::LegalizeStackObjectsPass());
  passes.addModulePass(nvptx::LowerAtomicsPass(smVersion));
  passes.addModulePass(nvptx::KeepLoadsCoherentPass());
  passes.addFunctionPasses(
      nvptx::ExpandIntrinsicsPass(), nvptx::LegalizeAccessesPass(),
      nvptx::LegalizeArithmeticPass(), nvptx::KeepHalfSubnormalsPass(smVersion),
      nvptx::LowerSignOperationsPass());
  // The passes above create shifts and loops that those below must see.
  if (optLevel > 1)
    passes.addFunctionPasses(nvptx::PredicateSumsPass());
  passes.addFunctionPasses(nvptx::ProtectWideShiftsPass(optLevel));
  passes.addFunctionPasses(nvptx::SeparateLoopsForPtxasPass(*this));
}

/// A collective with a member mask waits for its members in whichever loop they
/// are, so only `activemask` and unknown functions observe the active threads.
bool NVPTXBackEnd::observesActiveThreads(const llvm::CallBase &call) const {
  if (const auto *assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
    return assembly->getAsmString().contains("activemask");
  return call.getIntrinsicID() == llvm::Intrinsic::not_intrinsic ||
         call.getIntrinsicID() == llvm::Intrinsic::nvvm_activemask;
}

/// Returns whether `object` is a used declaration that a linker must resolve.
/// The driver provides the system calls and dynamic shared memory.
static bool needsExternalDefinition(const llvm::GlobalObject &object) {
  const auto *function = dyn_cast<llvm::Function>(&object);
  return object.isDeclaration() && !object.use_empty() &&
         object.getAddressSpace() != workgroupAddressSpace &&
         !(function && function->isIntrinsic()) &&
         !llvm::is_contained({"vprintf", "malloc", "free", "__assertfail"},
                             object.getName());
}

PartitionOutput
NVPTXBackEnd::emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                       const CodeGenContext &context) const {
  PartitionOutput output;
  output.hasKernel = llvm::any_of(
      *llvmModule, std::mem_fn(&llvm::Function::hasKernelCallingConv));
  output.usesUndefinedSymbols =
      llvm::any_of(llvmModule->global_objects(), needsExternalDefinition);
  output.bytes =
      emitFile(*llvmModule, llvm::CodeGenFileType::AssemblyFile, context);
  if (context.options.optLevel > 0)
    nvptx::removeDebugTargetOption(output.bytes);
  return output;
}

FailureOr<std::string>
NVPTXBackEnd::mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
                           const CodeGenOptions &options, Location loc) const {
  SmallVector<std::string> partitions = takeBytes(outputs);
  std::string ptx = partitions.size() == 1 ? std::move(partitions.front())
                                           : nvptx::mergePTX(partitions);
  if (options.format < CodeFormat::Binary)
    return ptx;
  // Unless the cubin is relocatable, ptxas rejects undefined symbols, and drops
  // every function that no kernel calls.
  bool isRelocatable =
      llvm::any_of(outputs,
                   std::mem_fn(&PartitionOutput::usesUndefinedSymbols)) ||
      llvm::none_of(outputs, std::mem_fn(&PartitionOutput::hasKernel));
  FailureOr<std::string> cubin = nvptx::assemblePTX(
      ptx, options.target, options.optLevel, isRelocatable, loc);
  if (failed(cubin) || options.format == CodeFormat::Binary)
    return cubin;
  return nvptx::bundleFatbin(ptx, *cubin, options.target, loc);
}
