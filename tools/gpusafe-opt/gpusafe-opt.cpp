//===- gpusafe-opt.cpp - mlir-opt with GpuSafe ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "../Main.h"
#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/Parser/InputValidation.h"
#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Files.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir;

namespace {
/// Records whether the checker has failed, which has an exit status of its own.
/// Every other pass fails only on invalid input.
struct CheckFailureInstrumentation : PassInstrumentation {
  void runAfterPassFailed(Pass *pass, Operation *) override {
    if (pass->getArgument() == "gpusafe-check" ||
        pass->getArgument() == "gpusafe-check-for-target")
      hasFailed = true;
  }
  static inline std::atomic<bool> hasFailed = false;
};
} // namespace

int gpusafeOptMain(int argc, char **argv) {
  constexpr StringLiteral toolName = "gpusafe-opt";
  DialectRegistry registry;
  gpusafe::registerEverything(registry);
  registerAllPasses();
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "mlir-opt with GpuSafe's dialect and passes\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));

  // The overload of `MlirOptMain` that opens the files deletes an existing
  // output when it fails, so this function reads and writes them.
  llvm::InitLLVM init(argc, argv);
  gpusafe::installCrashHandlers(input);
  auto buffer = gpusafe::readInput(input);
  if (!buffer)
    return gpusafe::reportError(toolName, buffer.takeError());
  if (failed(gpusafe::validateMLIRInput(**buffer, registry)))
    return gpusafe::badInputStatus;
  config.setPassPipelineSetupFn([baseConfig = config](PassManager &pm) {
    pm.addInstrumentation(std::make_unique<CheckFailureInstrumentation>());
    return baseConfig.setupPassPipeline(pm);
  });
  std::string text;
  llvm::raw_string_ostream stream(text);
  bool hasSucceeded = succeeded(
      MlirOptMain(stream, gpusafe::applyParserWorkarounds(std::move(*buffer)),
                  registry, config));
  // With --split-input-file, the chunks that succeeded still go to standard
  // output.
  if (hasSucceeded || output == "-")
    if (llvm::Error error = gpusafe::writeOutput(output, text))
      return gpusafe::reportError(toolName, std::move(error));
  return hasSucceeded                             ? 0
         : CheckFailureInstrumentation::hasFailed ? gpusafe::kernelErrorStatus
                                                  : gpusafe::badInputStatus;
}
