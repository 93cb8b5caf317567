//===- Instrumentation.cpp - Printing and verification of passes ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/Instrumentation.h"
#include "GpuSafe/Support/FlatModule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

#include <cstdlib>

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// Prints the IR after each pass. Standard error is unbuffered, so each dump is
/// collected first and written at once.
struct PrintAfterAllConfig : PassManager::IRPrinterConfig {
  void printAfterIfEnabled(Pass *, Operation *op,
                           PrintCallbackFn print) override {
    llvm::buffer_ostream stream(llvm::errs());
    Operation *wrapper = wrapFlatModule(op);
    print(stream);
    unwrapFlatModule(wrapper);
  }
};

/// Replaces the pass manager's verification, which would reject a flat module
/// and does not name the pass.
struct VerifyEachInstrumentation : PassInstrumentation {
  void runAfterPass(Pass *pass, Operation *op) override {
    // Nested passes may run concurrently, so they cannot wrap their parent. It
    // is verified after their adaptor.
    if (isa<gpu::GPUFuncOp>(op) && isa<ModuleOp>(op->getParentOp()))
      return;
    Operation *wrapper = wrapFlatModule(op);
    LogicalResult status = verify(op);
    unwrapFlatModule(wrapper);
    if (succeeded(status))
      return;
    emitError(op->getLoc(), "the IR is invalid after the pass ")
        << pass->getName() << " (" << pass->getArgument() << ")";
    signalPassFailure(pass);
  }
};
} // namespace

bool gpusafe::isVerifyEachSetInEnvironment() {
  const char *value = std::getenv("GPUSAFE_VERIFY_EACH");
  return value && StringRef(value) == "1";
}

LogicalResult
gpusafe::runPassPipeline(Operation *module,
                         const InstrumentationOptions &options,
                         function_ref<void(OpPassManager &)> buildPipeline) {
  PassManager pm(module->getContext());
  pm.enableVerifier(false);
  if (options.verifyEach)
    pm.addInstrumentation(std::make_unique<VerifyEachInstrumentation>());
  if (options.printAfterAll)
    pm.enableIRPrinting(std::make_unique<PrintAfterAllConfig>());
  buildPipeline(pm);
  return pm.run(module);
}
