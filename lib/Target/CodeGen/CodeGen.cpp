//===- CodeGen.cpp - Compiles a module, partition by partition ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The top level of code generation:
//
//   module -> partitionModule -> lower -> compilePartition -> mergeOutputs
//                             -> lower -> compilePartition ->
//
// A module that is not partitioned takes the same steps once.

#include "GpuSafe/Target/CodeGen/CodeGen.h"
#include "BackEnd.h"
#include "CompilePartition.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Parallel.h"
#include "PartitionModule.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::gpusafe;

void CodeGenOptions::addRequestedLibraries(gpu::GPUModuleOp module) {
  if (!module.getTargets())
    return;
  for (Attribute targetAttr : module.getTargetsAttr()) {
    ArrayAttr paths = BackEnd::get(target).getRequestedLibraries(targetAttr);
    if (!paths)
      continue;
    for (Attribute library : paths)
      if (auto path = dyn_cast<StringAttr>(library))
        libraries.push_back(path.str());
  }
}

/// Returns whether the outputs of several partitions can be merged. LLVM IR
/// would have to be linked again, and a user's library may have mutable state
/// that all kernels must share.
static bool allowsPartitioning(const CodeGenOptions &options) {
  return options.target.isGPU() && options.format >= CodeFormat::Assembly &&
         options.libraries.empty();
}

FailureOr<std::string>
gpusafe::generateCode(Operation *module, const CodeGenOptions &options,
                      function_ref<void(OpPassManager &)> addLoweringPasses,
                      llvm::LLVMContext &context,
                      const RoundTripMetadata &metadata) {
  PartitionList partitions;
  if (allowsPartitioning(options))
    partitions = partitionModule(module);
  // A worker thread must not load a dialect.
  if (!partitions.empty()) {
    OpPassManager pm;
    addLoweringPasses(pm);
    loadDependentDialects(pm, *module->getContext());
    module->getContext()->loadDialect<DLTIDialect, GpuSafeDialect>();
  }

  std::vector<PartitionOutput> outputs(std::max<size_t>(partitions.size(), 1));
  auto lowerAndCompile = [&](Operation *source, llvm::LLVMContext &llvmContext,
                             size_t partitionId, PartitionOutput &output) {
    if (failed(runPassPipeline(source, options.instrumentation,
                               addLoweringPasses)) ||
        failed(verify(source)))
      return failure();
    FailureOr<PartitionOutput> result =
        compilePartition(source, options, llvmContext, metadata, partitionId);
    if (failed(result))
      return failure();
    output = std::move(*result);
    return success();
  };
  auto compileJob = [&](size_t index) {
    if (partitions.empty())
      return lowerAndCompile(module, context, /*partitionId=*/0, outputs[0]);
    // The worker thread takes ownership, so it also frees the partition.
    OwningOpRef<ModuleOp> partition = std::move(partitions[index]);
    // Only concurrent jobs need contexts of their own, into which imported LLVM
    // IR must be copied.
    if (options.threads == 1)
      return lowerAndCompile(*partition, context, index + 1, outputs[index]);
    llvm::LLVMContext partitionContext;
    return lowerAndCompile(*partition, partitionContext, index + 1,
                           outputs[index]);
  };
  if (failed(runInParallel(outputs.size(), options.threads, module->getLoc(),
                           compileJob)))
    return failure();
  return BackEnd::get(options.target)
      .mergeOutputs(outputs, options, module->getLoc());
}
