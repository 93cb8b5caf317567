//===- ResourceIndices.cpp - The nonuniform-index rule --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the divergent resource indices of a shader that lack an annotation:
//
//   %t = gpu.thread_id x
//   %a = memref.load %table[%t]    // reported
//   %i = gpusafe.nonuniform %t
//   %b = memref.load %table[%i]    // not reported
//
// The check runs on an analysis clone with unmerged handles, where a select of
// two handles has become a select of their indices.

#include "ResourceIndices.h"
#include "Diagnostics.h"
#include "GpuSafe/Analysis/Uniformity/NonUniformTaint.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Transforms/Resources/MarkNonUniform.h"
#include "GpuSafe/Transforms/Resources/UnmergeHandles.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

static llvm::SetVector<const FunctionInfo *>
getReachableFunctions(const FunctionInfo &root, DeviceCallGraph &callGraph) {
  llvm::SetVector<const FunctionInfo *> functions;
  functions.insert(&root);
  for (size_t i = 0; i < functions.size(); ++i) {
    callGraph.scan(*functions[i]);
    functions.insert_range(llvm::make_second_range(functions[i]->calls));
  }
  return functions;
}

/// Returns whether `source` loads an input of a graphics shader, which differs
/// between invocations.
static bool isStageInput(Value source) {
  constexpr unsigned inputSpace = 7;
  auto load = source ? source.getDefiningOp<LLVM::LoadOp>() : nullptr;
  return load && isPointerTo(load.getAddr(), inputSpace);
}

static void checkIndicesInClone(const FunctionInfo &clone,
                                CheckContext &context, bool hasDescriptorTables,
                                std::vector<Finding> &findings) {
  DeviceCallGraph &callGraph = context.callGraph;
  auto ops = llvm::map_to_vector(
      getReachableFunctions(clone, callGraph),
      [](const FunctionInfo *function) { return function->op; });
  NonUniformTaintAnalysis taint(callGraph, ops);
  // The driver chooses the size and layout of a subgroup, so no thread index is
  // known to be uniform in one.
  LaunchConfig launch;
  launch.subgroupSize = 64;
  UniformityAssumptions assumptions = context.getAssumptions(launch);
  assumptions.isStrict = true;
  UniformityAnalysis conservative(callGraph, assumptions);
  assumptions.isOptimistic = true;
  UniformityAnalysis optimistic(callGraph, assumptions);

  auto checkLookup = [&](Operation *op) {
    bool isChain = isa<spirv::AccessChainOp>(op);
    if (!isChain && !isShaderBinding(op) && !hasDescriptorTables)
      return;
    for (OpOperand &index : getLookupIndices(op)) {
      Agreement conservativeResult = conservative.get(index);
      if (conservativeResult.level >= Uniformity::Subgroup ||
          taint.isTainted(index.get()) ||
          (isChain &&
           llvm::any_of(getDerivedResourceOps(op), [](Operation *derived) {
             return derived->hasAttr(nonUniformDecoration);
           })))
        continue;
      Agreement optimisticResult = optimistic.get(index);
      bool isDivergent = optimisticResult.level == Uniformity::Divergent;
      findings.push_back(buildIndexFinding(
          callGraph, op,
          isDivergent ? optimisticResult.source : conservativeResult.source,
          isDivergent || isStageInput(conservativeResult.source)));
    }
  };
  for (Operation *op : ops)
    op->walk(checkLookup);
}

void gpusafe::checkResourceIndices(const FunctionInfo &root,
                                   CheckContext &context,
                                   AnalysisCloneBuilder &cloneBuilder,
                                   const CheckOptions &options,
                                   std::vector<Finding> &findings) {
  DeviceCallGraph &callGraph = context.callGraph;
  // A table of memrefs becomes an array of descriptors only when it is lowered
  // to SPIR-V.
  bool hasDescriptorTables =
      options.isShader.value_or(root.op->hasAttr("spirv.entry_point_abi"));
  auto hasLookup = [](const FunctionInfo *function) {
    return llvm::any_of(llvm::make_second_range(function->synchronizationOps),
                        [](const LaneOpSummary &summary) {
                          return summary.kind == LaneOpKind::ResourceLookup;
                        });
  };
  if (!hasDescriptorTables &&
      (!callGraph.hasResourceLookups() ||
       llvm::none_of(getReachableFunctions(root, callGraph), hasLookup)))
    return;
  OwningOpRef<Operation *> clone = cloneBuilder.build(root);
  if (!clone)
    clone = root.op->clone();
  unmergeHandles(*clone, /*allowBranches=*/false);
  FunctionInfo &cloneInfo = callGraph.addClone(*clone, root);
  checkIndicesInClone(cloneInfo, context, hasDescriptorTables, findings);
  callGraph.removeClone(cloneInfo);
}
