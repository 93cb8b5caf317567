//===- KernelPassRunner.cpp - Runs and observes the kernel passes ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A pass that fires may still be untested, because no launch meets its
// conditions. So the ops that a pass creates get its name in their locations,
// which later passes copy, and the profile of a run shows which were executed:
//
//   vector.load %b0[%i] loc("gpusafe-coarsen"("kernel":12:7))

#include "KernelPassRunner.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

static constexpr StringLiteral passPrefix = "gpusafe-";

static void buildKernelPipeline(PassManager &passes, const Target &target) {
  LoweringOptions options;
  options.vendor = target.getVendor();
  options.chip = target.chip;
  buildOptimizationPipeline(passes, options);
  buildDispatchPipeline(passes, options);
}

/// Returns the short name of `pass`, or nothing if the pass must always run.
static StringRef getOptionalPassName(const Pass &pass) {
  StringRef name = pass.getArgument();
  if (!name.consume_front(passPrefix) || name.ends_with("protect") ||
      name == "dispatch-variants")
    return {};
  return name;
}

SmallVector<std::string> judge::getKernelPassNames(MLIRContext &context) {
  PassManager passes(&context);
  buildKernelPipeline(passes, llvm::cantFail(Target::parse("sm_90")));
  SmallVector<std::string> names;
  for (const Pass &pass : passes.getPasses())
    if (StringRef name = getOptionalPassName(pass);
        !name.empty() && !llvm::is_contained(names, name))
      names.push_back(name.str());
  return names;
}

static SmallVector<FunctionOpInterface> getDeviceFunctions(ModuleOp module) {
  SmallVector<FunctionOpInterface> functions;
  for (auto device : module.getOps<gpu::GPUModuleOp>())
    llvm::append_range(functions, device.getOps<FunctionOpInterface>());
  return functions;
}

namespace {
/// The device code before a pass.
class CodeSnapshot {
public:
  explicit CodeSnapshot(ModuleOp module) {
    for (FunctionOpInterface function : getDeviceFunctions(module)) {
      fingerprints.try_emplace(function, function);
      function->walk([&](Operation *op) { ops.insert({op, op->getName()}); });
    }
  }

  /// Adds `passName` to the locations of the new ops in `module`. Returns
  /// whether any function has changed.
  bool markChanges(ModuleOp module, StringAttr passName) const {
    bool hasChanged = false;
    for (FunctionOpInterface function : getDeviceFunctions(module)) {
      auto old = fingerprints.find(function);
      if (old != fingerprints.end() &&
          old->second == OperationFingerPrint(function))
        continue;
      hasChanged = true;
      for (Operation *op : findRepresentativeOps(function))
        op->setLoc(NameLoc::get(passName, op->getLoc()));
    }
    return hasChanged;
  }

private:
  /// Returns the new accesses and collectives of `function`. If it has none,
  /// returns its other new ops, or else its returns. The test of a condition
  /// is new too, but runs even if the optimized code does not.
  SmallVector<Operation *> findRepresentativeOps(Operation *function) const {
    std::array<SmallVector<Operation *>, 3> candidates;
    function->walk([&](Operation *op) {
      if (op->hasTrait<OpTrait::IsTerminator>())
        candidates[2].push_back(op);
      else if (!op->getNumRegions() && !ops.contains({op, op->getName()}) &&
               !op->hasTrait<OpTrait::ConstantLike>())
        candidates[isMemoryEffectFree(op)].push_back(op);
    });
    for (const SmallVector<Operation *> &candidate : candidates)
      if (!candidate.empty())
        return candidate;
    return {};
  }

  DenseMap<Operation *, OperationFingerPrint> fingerprints;
  /// The name tells most new ops from an erased one at the same address.
  DenseSet<std::pair<Operation *, OperationName>> ops;
};
} // namespace

OptimizedKernel judge::runKernelPasses(ModuleOp source, const Target &target,
                                       ArrayRef<std::string> enabledPasses) {
  MLIRContext *context = source.getContext();
  OptimizedKernel result = {source.clone(), {}};
  ModuleOp module = *result.module;
  context->registerActionHandler([&](function_ref<void()> execute,
                                     const tracing::Action &action) {
    const auto *passAction = dyn_cast<PassExecutionAction>(&action);
    StringRef name;
    if (passAction && passAction->getOp() == module)
      name = getOptionalPassName(passAction->getPass());
    if (name.empty())
      return execute();
    if (!llvm::is_contained(enabledPasses, name))
      return;
    CodeSnapshot before(module);
    execute();
    if (before.markChanges(module, StringAttr::get(context, passPrefix + name)))
      result.firedPasses.push_back(name.str());
  });
  PassManager passes(context);
  passes.enableVerifier(false);
  buildKernelPipeline(passes, target);
  if (failed(passes.run(module)) || failed(verify(module)))
    result.module = nullptr;
  context->registerActionHandler(nullptr);
  return result;
}

void judge::collectExecutedPasses(const interpreter::Profile &profile,
                                  llvm::StringSet<> &passes) {
  for (const auto &[op, counters] : profile) {
    op->getLoc()->walk([&](Location location) {
      if (auto named = dyn_cast<NameLoc>(location))
        if (StringRef name = named.getName(); name.consume_front(passPrefix))
          passes.insert(name);
      return WalkResult::advance();
    });
  }
}
