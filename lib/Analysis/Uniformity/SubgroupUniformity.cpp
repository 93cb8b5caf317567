//===- SubgroupUniformity.cpp - Strict subgroup uniformity ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/SubgroupUniformity.h"

using namespace mlir;
using namespace mlir::gpusafe;

UniformityAnalysis &
SubgroupUniformityAnalysis::getAnalysis(const FunctionInfo *info) {
  UniformityAnalysis *&cached = analysisOfFunction[info];
  if (cached)
    return *cached;
  LaunchConfig launch;
  if (info && info->isKernel)
    launch.block =
        getDeclaredLaunchConfig(info->op, /*exactSizesOnly=*/true).block;
  launch.subgroupSize = info && requestsWave64(info->op) ? 64 : subgroupSize;
  unsigned threadCount = launch.getThreadCount();
  UniformityAssumptions assumptions = {
      launch, tables.try_emplace(threadCount, threadCount).first->second,
      acquires};
  assumptions.isStrict = true;
  cached = &analyses.try_emplace(launch, callGraph, assumptions).first->second;
  return *cached;
}

unsigned SubgroupUniformityAnalysis::getSubgroupSize(Block *block) {
  return getAnalysis(callGraph.getFunctionInfo(block->getParent()))
      .getAssumptions()
      .launch.subgroupSize;
}

SubgroupUniformityAnalysis::Result
SubgroupUniformityAnalysis::getLocalUniformity(
    Value value, Block *useBlock, SmallVectorImpl<Parameter> &usedParameters) {
  const FunctionInfo *info = callGraph.getFunctionInfo(useBlock->getParent());
  if (!info)
    return DependsOnCaller;
  callGraph.scan(*info);
  UniformityLatticeValue state = getAnalysis(info).getState(value, useBlock);
  if (!includesMask(state.getInvariantMask(), getSubgroupSize(useBlock) - 1))
    return Divergent;
  for (unsigned index : llvm::seq(info->getRegion().getNumArguments()))
    if (state.parameterMask & UniformityLatticeValue::getParameterBit(index))
      usedParameters.emplace_back(info, index);
  return includesMask(state.getInvariantMask(), workgroupInvariantMask)
             ? Workgroup
             : Subgroup;
}

SubgroupUniformityAnalysis::Result
SubgroupUniformityAnalysis::getParameterUniformity(Parameter parameter) {
  constexpr unsigned maxParameters = 64;
  if (auto cached = parameterCache.find(parameter);
      cached != parameterCache.end())
    return cached->second;
  Result result = Workgroup;
  llvm::SmallSetVector<Parameter, 8> visited;
  visited.insert(parameter);
  for (size_t i = 0; i < visited.size() && result != Divergent; ++i) {
    auto [info, index] = visited[i];
    if (auto cached = parameterCache.find(visited[i]);
        cached != parameterCache.end() || i >= maxParameters) {
      result =
          std::max(result, cached != parameterCache.end() ? cached->second
                                                          : DependsOnCaller);
      continue;
    }
    // AMD passes an `inreg` parameter in scalar registers.
    auto function = dyn_cast<FunctionOpInterface>(info->op);
    if (function && function.getArgAttr(index, "llvm.inreg")) {
      result = std::max(result, DependsOnCaller);
      continue;
    }
    ArrayRef<CallOpInterface> calls = callGraph.getCallsTo(info->op);
    if (!callGraph.hasOnlyKnownCallers(*info))
      result = std::max(result, calls.empty() ? Divergent : DependsOnCaller);
    SmallVector<Parameter> usedParameters;
    for (CallOpInterface call : calls)
      result = std::max(result,
                        getLocalUniformity(call.getArgOperands()[index],
                                           call->getBlock(), usedParameters));
    visited.insert_range(usedParameters);
  }
  parameterCache[parameter] = result;
  return result;
}

SubgroupUniformityAnalysis::Result
SubgroupUniformityAnalysis::getUniformity(Value value, Block *useBlock) {
  SmallVector<Parameter> usedParameters;
  Result result = getLocalUniformity(value, useBlock, usedParameters);
  for (Parameter parameter : usedParameters)
    result = std::max(result, getParameterUniformity(parameter));
  return result;
}
