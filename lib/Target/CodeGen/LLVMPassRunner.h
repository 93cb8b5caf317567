//===- LLVMPassRunner.h - Runs, prints and verifies LLVM passes -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASSRUNNER_H
#define GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASSRUNNER_H

#include "GpuSafe/Support/Instrumentation.h"
#include "LLVMPass.h"

#include "llvm/IR/LegacyPassManager.h"

#include <memory>

namespace llvm {
class PassInstrumentationCallbacks;
class TargetMachine;
} // namespace llvm

namespace mlir::gpusafe {

/// Runs passes of LLVM's new pass manager with value barriers (see
/// ValueBarriers.h), and prints and verifies the IR as `instrumentation` says.
/// It reads none of LLVM's process-wide options for that.
class LLVMPassRunner {
public:
  /// `machine` may be null, which gives target-independent cost models.
  explicit LLVMPassRunner(llvm::TargetMachine *machine,
                          const InstrumentationOptions &instrumentation = {
                              .verifyEach = false});
  ~LLVMPassRunner();

  llvm::PassBuilder &getPassBuilder();
  llvm::PassInstrumentationCallbacks &getCallbacks();

  /// Runs `passes` on `module`, and then drops all analysis results. Invalid IR
  /// is an error in the context of `module`, after which no pass runs.
  void run(llvm::Module &module, llvm::ModulePassManager &passes);
  /// Runs the passes that `addPasses` adds on `module`.
  void run(llvm::Module &module,
           llvm::function_ref<void(PassList &)> addPasses);

  /// Prints and verifies `module` after a step called `name` that is no pass.
  void instrumentStep(llvm::StringRef name, const llvm::Module &module);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

/// Prints `module` on standard error, as the result of the step called `name`.
void printIRAfter(llvm::StringRef name, const llvm::Module &module);

/// A legacy pass manager, which LLVM's back ends need. With `printAfterAll`, it
/// prints the LLVM IR or the machine IR after each pass on standard error.
class PrintingPassManager : public llvm::legacy::PassManager {
public:
  explicit PrintingPassManager(bool printAfterAll)
      : printAfterAll(printAfterAll) {}
  void add(llvm::Pass *pass) override;

private:
  bool printAfterAll;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_LLVMPASSRUNNER_H
