//===- LoadUniformity.cpp - Uniformity of loaded values -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Memory/LoadUniformity.h"
#include "GpuSafe/Analysis/Memory/VariableAccesses.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether `op` waits for the whole workgroup and orders its memory.
bool LoadUniformityAnalysis::isWorkgroupBarrier(Operation *op) {
  if (auto wrapper = dyn_cast<ConvergentOp>(op); wrapper && wrapper.getOnlyOp())
    op = wrapper.getOnlyOp();
  if (assumesFences && callGraph.maySynchronize(op)) {
    if (std::optional<LaneOpSummary> summary = callGraph.getLaneOpSummary(op))
      return summary->kind == LaneOpKind::Barrier &&
             summary->scope == Scope::Workgroup &&
             summary->participation == Participation::All &&
             !summary->hasPredicate;
  }
  StringRef name = op->getName().getStringRef();
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    name = call.getIntrin();
  return (name == "nvvm.barrier" && op->getNumOperands() == 0) ||
         llvm::is_contained({"amdgpu.lds_barrier", "gpu.barrier",
                             "nvvm.barrier0", "rocdl.barrier",
                             "llvm.nvvm.barrier.cta.sync.all",
                             "llvm.nvvm.barrier.cta.sync.aligned.all"},
                            name);
}

/// Returns whether `op`, without the ops in its regions, may write `location`.
bool LoadUniformityAnalysis::mayWrite(Operation *op,
                                      const MemoryLocation &location) {
  auto mayAlias = [&](Value address) {
    return aliasAnalysis.mayAlias(aliasAnalysis.getLocation(address), location);
  };
  // Fences and volatile or atomic accesses declare a write to all memory.
  if (assumesFences) {
    if (isa<LLVM::FenceOp, LLVM::LoadOp>(op) ||
        (callGraph.maySynchronize(op) &&
         callGraph.getLaneOpSummary(op).value_or(LaneOpSummary()).kind ==
             LaneOpKind::Fence))
      return false;
    if (auto store = dyn_cast<LLVM::StoreOp>(op))
      return mayAlias(store.getAddr());
    if (isa<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(op))
      return mayAlias(op->getOperand(0));
  }
  auto effectInterface = dyn_cast<MemoryEffectOpInterface>(op);
  if (isa_and_present<GpuSafeDialect>(op->getDialect()) ||
      isWorkgroupBarrier(op) || isKernel(op) ||
      (op->hasTrait<OpTrait::IsTerminator>() && !isa<CallOpInterface>(op)) ||
      (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !effectInterface))
    return false;
  if (!effectInterface) {
    // Many pure ops and intrinsics do not implement the interface.
    std::optional<LaneOpInfo> info = callGraph.getLaneOpInfo(op);
    return !info || info->uniformity == Uniformity::Divergent ||
           llvm::any_of(op->getOperandTypes(), isAddressType);
  }
  // Inline assembly can write memory without declaring the effect.
  if (isa<LLVM::InlineAsmOp>(op))
    return callGraph.getLaneOpInfo(op)->uniformity == Uniformity::Divergent;
  SmallVector<MemoryEffects::EffectInstance> effects;
  effectInterface.getEffects(effects);
  return llvm::any_of(effects, [&](MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect()) &&
           (!effect.getValue() || mayAlias(effect.getValue()));
  });
}

bool LoadUniformityAnalysis::mayWriteRecursively(
    Operation *op, const MemoryLocation &location) {
  WalkResult result = op->walk([&](Operation *nested) {
    return mayWrite(nested, location) ? WalkResult::interrupt()
                                      : WalkResult::advance();
  });
  return result.wasInterrupted();
}

/// Adds to `ops` every op that is reachable from them in `direction` without
/// passing a barrier. Fails if one may write `location`, or there are too many.
LogicalResult
LoadUniformityAnalysis::extendToBarriers(llvm::SetVector<Operation *> &ops,
                                         const MemoryLocation &location,
                                         Direction direction) {
  constexpr unsigned maxOps = 2000;
  bool isForward = direction == Direction::Forward;
  auto enterBlock = [&](Block *block) {
    ops.insert(isForward ? &block->front() : &block->back());
  };
  for (size_t i = 0; i < ops.size(); ++i) {
    Operation *op = ops[i];
    if (isWorkgroupBarrier(op))
      continue;
    if (i >= maxOps || mayWriteRecursively(op, location))
      return failure();
    for (Operation *ancestor = op; !isKernel(ancestor);
         ancestor = ancestor->getParentOp()) {
      // Threads in the other regions of a branch run concurrently, so all of an
      // op that the search leaves is checked. A loop is re-entered instead.
      if (ancestor != op && !isa<LoopLikeOpInterface>(ancestor) &&
          mayWriteRecursively(ancestor, location))
        return failure();
      if (Operation *adjacent =
              isForward ? ancestor->getNextNode() : ancestor->getPrevNode()) {
        ops.insert(adjacent);
        break;
      }
      Block *block = ancestor->getBlock();
      if (isForward)
        llvm::for_each(block->getSuccessors(), enterBlock);
      else
        llvm::for_each(block->getPredecessors(), enterBlock);
      if (isForward ? !block->hasNoSuccessors() : !block->isEntryBlock())
        break;
      if (isa<LoopLikeOpInterface>(ancestor->getParentOp()))
        for (Region &region : ancestor->getParentOp()->getRegions())
          for (Block &loopBlock : region)
            enterBlock(&loopBlock);
    }
  }
  return success();
}

/// Returns whether `load` reads bytes of the by-value `argument` that no op
/// writes.
bool LoadUniformityAnalysis::readsUnmodifiedArgument(Operation *load,
                                                     Value argument) {
  auto [entry, isNew] = unmodifiedArgumentLoads.try_emplace(argument);
  DenseSet<Operation *> &loads = entry->second;
  FunctionInfo *function = callGraph.getFunctionInfo(load);
  if (!isNew || !function || !function->symbolTable)
    return loads.contains(load);
  std::optional<VariableUses> uses =
      collectVariableUses(argument, DataLayout::closest(function->symbolTable));
  if (!uses)
    return false;

  // Two sweeps over the sorted byte ranges remove the reads that overlap an
  // earlier write, and then those that overlap a later one.
  SmallVector<VariableAccess> &accesses = uses->accesses;
  llvm::sort(accesses,
             [](const VariableAccess &lhs, const VariableAccess &rhs) {
               return lhs.start < rhs.start;
             });
  int64_t maxWriteEnd = INT64_MIN;
  for (const VariableAccess &access : accesses) {
    if (access.isWrite())
      maxWriteEnd = std::max(maxWriteEnd, access.end);
    else if (access.start >= maxWriteEnd)
      loads.insert(access.op);
  }
  int64_t nextWriteStart = INT64_MAX;
  for (const VariableAccess &access : llvm::reverse(accesses)) {
    if (access.isWrite())
      nextWriteStart = access.start;
    else if (access.end > nextWriteStart)
      loads.erase(access.op);
  }
  return loads.contains(load);
}

/// Returns the location that `op` reads, if that read is its only effect.
std::optional<MemoryLocation>
LoadUniformityAnalysis::getLoadedLocation(Operation *op) {
  auto effectInterface = dyn_cast<MemoryEffectOpInterface>(op);
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (effectInterface && op->getNumRegions() == 0 &&
      llvm::is_contained({"affine", "llvm", "memref", "vector"},
                         op->getName().getDialectNamespace()))
    effectInterface.getEffects(effects);
  if (effects.size() != 1 ||
      !isa<MemoryEffects::Read>(effects[0].getEffect()) ||
      !effects[0].getValue())
    return std::nullopt;

  MemoryLocation location = aliasAnalysis.getLocation(effects[0].getValue());
  auto hasKernelAttribute = [&](StringRef name) {
    return isKernelArgument(location.base) &&
           hasArgumentAttribute(location.base, name);
  };
  if (location.space == MemoryLocation::Private &&
      hasKernelAttribute("llvm.byval") &&
      readsUnmodifiedArgument(op, location.base))
    location.space = MemoryLocation::Constant;
  auto load = dyn_cast<LLVM::LoadOp>(op);
  if (location.space == MemoryLocation::Global &&
      ((load && load.getInvariant()) || (hasKernelAttribute("llvm.noalias") &&
                                         hasKernelAttribute("llvm.readonly"))))
    location.space = MemoryLocation::Constant;
  return location;
}

std::optional<MemoryLocation::Space>
LoadUniformityAnalysis::getLoadedSpace(Operation *op, const LaneOpInfo &info) {
  if (info.kind == LaneOpKind::Load)
    return MemoryLocation::getSpace(info.variant);
  std::optional<MemoryLocation> location = getLoadedLocation(op);
  return location ? std::optional(location->space) : std::nullopt;
}

Uniformity LoadUniformityAnalysis::getUniformity(Operation *op,
                                                 const LaneOpInfo &info) {
  // Inline assembly uses such a load for the parameters of its function too,
  // and those may be divergent.
  if (info.kind == LaneOpKind::Load &&
      MemoryLocation::getSpace(info.variant) == MemoryLocation::Constant &&
      !hidesConvergenceFromLLVM(op))
    return Uniformity::Uniform;
  MemoryLocation location = getLoadedLocation(op).value_or(MemoryLocation());
  if (location.space == MemoryLocation::Unknown ||
      location.space == MemoryLocation::Private)
    return Uniformity::Divergent;
  Uniformity level = location.space == MemoryLocation::Workgroup
                         ? Uniformity::Workgroup
                         : Uniformity::Uniform;
  auto load = dyn_cast<LLVM::LoadOp>(op);
  if (location.space == MemoryLocation::Constant ||
      (load && load.getInvariant()))
    return level;

  FunctionInfo *function = callGraph.getFunctionInfo(op);
  if (!function || !function->isKernel)
    return Uniformity::Divergent;
  auto [entry, isNew] = mayWriteCache.try_emplace(
      {function->op, aliasAnalysis.getAliasClass(location), location.space});
  if (isNew)
    entry->second = mayWriteRecursively(function->op, location);
  if (!entry->second || isUnclobbered(op, location))
    return level;
  GPUSAFE_DEBUG("memory") << "a write to " << location
                          << " may clobber the load at " << op->getLoc();
  return Uniformity::Divergent;
}

/// Returns whether barriers separate `load` from every write to `location`. Any
/// two ops that follow the same barrier may run concurrently. No barrier orders
/// the writes of another workgroup, so only workgroup memory qualifies.
bool LoadUniformityAnalysis::isUnclobbered(Operation *load,
                                           const MemoryLocation &location) {
  if (location.space != MemoryLocation::Workgroup)
    return false;
  llvm::SetVector<Operation *> concurrentOps;
  concurrentOps.insert(load);
  if (failed(extendToBarriers(concurrentOps, location, Direction::Backward)))
    return false;
  return succeeded(
      extendToBarriers(concurrentOps, location, Direction::Forward));
}

bool LoadUniformityAnalysis::isUnclobberedAssumingFences(Operation *op) {
  auto load = dyn_cast<LLVM::LoadOp>(op);
  FunctionInfo *function = callGraph.getFunctionInfo(op);
  llvm::SaveAndRestore restoreMode(assumesFences, true);
  return load && function && function->isKernel &&
         isUnclobbered(op, aliasAnalysis.getLocation(load.getAddr()));
}
