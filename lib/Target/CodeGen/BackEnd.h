//===- BackEnd.h - The target-specific steps of code generation -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_BACKEND_H
#define GPUSAFE_LIB_TARGET_CODEGEN_BACKEND_H

#include "GpuSafe/Target/CodeGen/CodeGen.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Target/TargetMachine.h"

namespace llvm {
class PassInstrumentationCallbacks;
} // namespace llvm

namespace mlir::gpusafe {

class BackEnd;
class PassList;
struct Toolkit;

/// The result of compiling one partition, or a whole module.
struct PartitionOutput {
  std::string bytes;
  /// These two are set for PTX, and decide whether its cubin is relocatable.
  bool hasKernel = false;
  bool usesUndefinedSymbols = false;
};

/// The state that the stages of one partition's pipeline share.
struct CodeGenContext {
  CodeGenContext(Operation *source, const CodeGenOptions &options,
                 size_t partitionId);

  /// The lowered MLIR module, which provides the locations of diagnostics.
  Operation *source;
  const CodeGenOptions &options;
  const BackEnd &backEnd;
  /// Counts from 1, and is 0 for a module that is not partitioned.
  size_t partitionId;
  /// `options.target` with the ISA version of `machine`.
  Target target;
  /// The target whose instructions a pass may add. LLVM IR output can rely only
  /// on the ISA version that the chip implies, which may be below `target`'s.
  Target guaranteedTarget;
  std::unique_ptr<llvm::TargetMachine> machine;
  /// Whether the optimised code returns to MLIR for `lowerResourceHandles`.
  bool mayHaveHandles = false;
  /// Set by a pass that has reported an error through MLIR.
  bool hasFailed = false;
  /// The result of `RecordHostVisibleNamesPass`.
  llvm::StringSet<> hostVisibleNames;
};

/// The hooks through which code generation depends on the kind of target. A
/// back end has no state. The default implementations are those for a CPU.
class BackEnd {
public:
  static const BackEnd &get(const Target &target);
  virtual ~BackEnd() = default;

  /// Returns the `link` list of `targetAttr`, a target of a gpu.module, or null
  /// if that attribute is for another back end.
  virtual ArrayAttr getRequestedLibraries(Attribute targetAttr) const {
    return {};
  }
  /// Returns the toolkit with the device libraries, or null if there is none.
  virtual const Toolkit *getToolkit() const { return nullptr; }

  /// Returns false if compilation ends with the translation to LLVM IR.
  virtual bool hasTargetMachine() const { return true; }
  /// Raises the ISA versions in `context` to what `llvmModule` needs.
  virtual void selectISAVersion(const llvm::Module &llvmModule,
                                CodeGenContext &context) const {}
  /// Returns null after an error.
  virtual std::unique_ptr<llvm::TargetMachine>
  createTargetMachine(const llvm::Module &llvmModule,
                      const CodeGenContext &context) const;

  /// Adds the passes that run before the device libraries are linked.
  virtual void addPreparationPasses(PassList &passes,
                                    const CodeGenContext &context) const;
  /// Adds the passes that configure the linked device libraries.
  virtual void addLibraryPasses(PassList &passes,
                                const CodeGenContext &context) const {}
  /// Adds the passes after the optimiser whose result is also LLVM IR output.
  virtual void addLegalizationPasses(PassList &passes,
                                     const CodeGenContext &context) const;
  /// Adds the passes whose result only `emitCode` accepts.
  virtual void addEmissionPasses(PassList &passes,
                                 const CodeGenContext &context) const {}
  /// Registers callbacks that skip those of LLVM's passes that would miscompile
  /// a function.
  virtual void
  registerPassFilters(llvm::PassInstrumentationCallbacks &callbacks) const {}

  /// Returns whether the result of the convergent `call` may depend on the set
  /// of threads that execute it together.
  virtual bool observesActiveThreads(const llvm::CallBase &call) const {
    return true;
  }
  /// Returns whether `lowerHandleOps` may change `context.source`, now or after
  /// LLVM's optimiser.
  virtual bool mayHaveResourceHandles(const CodeGenContext &context) const;
  /// Lowers the uses of buffer and texture handles in `module`, the import of
  /// optimised LLVM IR. Returns whether `module` is to replace that IR.
  virtual FailureOr<bool> lowerHandleOps(ModuleOp module,
                                         const CodeGenContext &context) const;

  /// Runs LLVM's back end, and reports errors through the LLVM context. It may
  /// release `llvmModule` after an error.
  virtual PartitionOutput emitCode(std::unique_ptr<llvm::Module> &llvmModule,
                                   const CodeGenContext &context) const;
  /// Merges `outputs`, whose bytes it may move from, and runs the external
  /// tools that `options.format` needs.
  virtual FailureOr<std::string>
  mergeOutputs(MutableArrayRef<PartitionOutput> outputs,
               const CodeGenOptions &options, Location loc) const;

protected:
  /// Creates the target machine for `context.target`, with `cpu` as its chip.
  static std::unique_ptr<llvm::TargetMachine>
  createMachineForCPU(StringRef cpu, unsigned optLevel,
                      const CodeGenContext &context);
  /// Returns the file of kind `type` that LLVM's back end writes.
  static std::string emitFile(llvm::Module &llvmModule,
                              llvm::CodeGenFileType type,
                              const CodeGenContext &context);
  /// Moves the bytes out of each of `outputs`.
  static SmallVector<std::string>
  takeBytes(MutableArrayRef<PartitionOutput> outputs);
};

/// Only `BackEnd::get` calls these. Each is defined in its target's directory.
const BackEnd &getAMDGPUBackEnd();
const BackEnd &getNVPTXBackEnd();
const BackEnd &getSPIRVBackEnd();

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_BACKEND_H
