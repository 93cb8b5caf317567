//===- InstrumentationTest.cpp - Tests of --verify-each in MLIR -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/Instrumentation.h"
#include "UnitTest.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

#include <cstdlib>

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// Adds or removes an attribute that has no dialect prefix, which the verifier
/// rejects on a module.
struct ToggleInvalidAttributePass
    : PassWrapper<ToggleInvalidAttributePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToggleInvalidAttributePass)

  void runOnOperation() override {
    Operation *module = getOperation();
    if (module->hasAttr("invalid"))
      module->removeAttr("invalid");
    else
      module->setAttr("invalid", UnitAttr::get(&getContext()));
  }
};
} // namespace

/// Runs a pipeline whose IR is invalid only between its two passes.
static LogicalResult
runTemporarilyInvalidPipeline(const InstrumentationOptions &options) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler ignoreErrors(&context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  return runPassPipeline(*module, options, [](OpPassManager &pm) {
    pm.addPass(std::make_unique<ToggleInvalidAttributePass>());
    pm.addPass(std::make_unique<ToggleInvalidAttributePass>());
  });
}

GPUSAFE_TEST(Instrumentation, VerifyEachFindsInvalidIRBetweenPasses) {
  GPUSAFE_EXPECT(
      succeeded(runTemporarilyInvalidPipeline({.verifyEach = false})));
  GPUSAFE_EXPECT(failed(runTemporarilyInvalidPipeline({.verifyEach = true})));
}

GPUSAFE_TEST(Instrumentation, EnvironmentSetsTheDefault) {
  setenv("GPUSAFE_VERIFY_EACH", "0", /*overwrite=*/1);
  GPUSAFE_EXPECT(succeeded(runTemporarilyInvalidPipeline({})));
  setenv("GPUSAFE_VERIFY_EACH", "1", /*overwrite=*/1);
  GPUSAFE_EXPECT(failed(runTemporarilyInvalidPipeline({})));
}
