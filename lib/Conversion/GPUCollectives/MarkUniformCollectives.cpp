//===- MarkUniformCollectives.cpp - Infers `uniform` ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Adds `uniform` to a collective that all the threads of its scope reach, or
// none:
//
//   gpu.func @kernel(%n: i1) kernel {
//     scf.if %n {
//       gpu.subgroup_reduce add %x    // becomes uniform, as %n is
//
// Front ends often omit the flag. Without it a gpu.subgroup_reduce must test
// its active mask, a gpu.all_reduce cannot use barriers, and on NVIDIA a
// gpu.subgroup_broadcast does not wait for the other lanes.

#include "GPUCollectives.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Support/Debug.h"
#include "SubgroupUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numInferredUniformCollectives, "collectives",
                  "Number of collectives shown to be uniform");

/// Whether a thread may exit in `kernel` or its callees, other than by the
/// return at the end of the kernel.
static bool mayExitThread(DeviceCallGraph &callGraph, FunctionInfo &kernel) {
  llvm::SmallSetVector<FunctionInfo *, 8> functions;
  functions.insert(&kernel);
  for (size_t i = 0; i < functions.size(); ++i) {
    callGraph.scan(*functions[i]);
    if (functions[i]->hasExit)
      return true;
    functions.insert_range(llvm::make_second_range(functions[i]->calls));
  }
  return kernel.returnsFromRegion;
}

/// Returns the blocks of `region` that are reachable from a branch whose
/// condition is less uniform than `level`.
static DenseSet<Block *>
findBlocksAfterDivergence(Region &region, Uniformity level,
                          UniformityAnalysis &analysis) {
  SetVector<Block *> divergentBlocks;
  for (Block &block : region)
    if (block.getNumSuccessors() > 1 &&
        analysis.getControl(&block.back()).level < level)
      divergentBlocks.insert_range(block.getSuccessors());
  for (size_t i = 0; i < divergentBlocks.size(); ++i)
    divergentBlocks.insert_range(divergentBlocks[i]->getSuccessors());
  return {divergentBlocks.begin(), divergentBlocks.end()};
}

namespace {
/// Decides whether all the threads of a group reach an op, or none does.
class UniformReachability {
public:
  UniformReachability(UniformityAnalysis &analysis, Uniformity level)
      : analysis(analysis), level(level) {}

  bool isReachedByAll(Operation *op);

private:
  bool isEnteredByAll(FunctionOpInterface function);

  UniformityAnalysis &analysis;
  Uniformity level;
  DenseMap<Region *, DenseSet<Block *>> divergentBlocks;
  DenseMap<Operation *, bool> enteredFunctions;
};
} // namespace

bool UniformReachability::isReachedByAll(Operation *op) {
  while (true) {
    Operation *parent = op->getParentOp();
    auto function = dyn_cast_if_present<FunctionOpInterface>(parent);
    if (!function && !isa_and_present<RegionBranchOpInterface>(parent))
      return false;
    Region *region = op->getParentRegion();
    auto [blocks, isNew] = divergentBlocks.try_emplace(region);
    if (isNew)
      blocks->second = findBlocksAfterDivergence(*region, level, analysis);
    if (blocks->second.contains(op->getBlock()))
      return false;
    if (function)
      return isEnteredByAll(function);
    if (analysis.getControl(parent).level < level)
      return false;
    op = parent;
  }
}

bool UniformReachability::isEnteredByAll(FunctionOpInterface function) {
  // The entry is false while a recursive function is being decided.
  if (auto [entry, isNew] = enteredFunctions.try_emplace(function, false);
      !isNew)
    return entry->second;
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  FunctionInfo *info = callGraph.getFunctionInfo(&function.getFunctionBody());
  if (!info)
    return false;
  bool result = false;
  if (isKernel(function))
    result = !mayExitThread(callGraph, *info);
  else if (callGraph.hasOnlyKnownCallers(*info))
    result = llvm::all_of(
        llvm::to_vector(callGraph.getCallsTo(function)),
        [&](CallOpInterface call) { return isReachedByAll(call); });
  enteredFunctions[function] = result;
  return result;
}

void gpusafe::markUniformCollectives(Operation *module) {
  SmallVector<Operation *> collectives;
  module->walk([&](Operation *op) {
    if (isa<gpu::SubgroupReduceOp, gpu::AllReduceOp, gpu::SubgroupBroadcastOp>(
            op) &&
        !op->hasAttr(uniformAttrName))
      collectives.push_back(op);
  });
  if (collectives.empty())
    return;
  UniformityAnalysis analysis(module);
  UniformReachability subgroup(analysis, Uniformity::Subgroup);
  UniformReachability workgroup(analysis, Uniformity::Workgroup);
  // The analysis must not see the IR change, so all queries come first.
  llvm::erase_if(collectives, [&](Operation *op) {
    UniformReachability &scope =
        isa<gpu::AllReduceOp>(op) ? workgroup : subgroup;
    bool isUniform = scope.isReachedByAll(op);
    GPUSAFE_DEBUG("collectives")
        << op->getLoc() << ": " << op->getName()
        << (isUniform ? " is uniform" : " may be divergent");
    return !isUniform;
  });
  for (Operation *op : collectives) {
    op->setAttr(uniformAttrName, UnitAttr::get(op->getContext()));
    ++numInferredUniformCollectives;
  }
}
