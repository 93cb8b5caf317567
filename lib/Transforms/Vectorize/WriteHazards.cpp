//===- WriteHazards.cpp - Races that moving a load would create -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A thread may read its own write without a barrier. Once another thread
// executes that read, the two race:
//
//   memref.store %x, %a[%tid]
//   scf.for %i = %tid to %n step %blockSize { memref.load %a[%i] }
//
// So the buffers that a loop reads must be disjoint from all buffers that are
// written between the last barrier and the reduction.

#include "../Utils/Describe.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GroupLegality.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

/// More checks would cost a short loop more than vectorization gains.
static constexpr unsigned maxGroupAliasChecks = 16;

/// Returns whether `type` has the default or the global memory space.
static bool hasGlobalMemorySpace(MemRefType type) {
  Attribute space = type.getMemorySpace();
  if (auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space))
    return named.getValue() == gpu::AddressSpace::Global;
  if (auto numbered = dyn_cast_if_present<IntegerAttr>(space))
    return numbered.getValue().isOne();
  return !space;
}

bool vectorization::isGlobalBuffer(Value buffer, const FunctionInfo &kernel) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || !type.isStrided() ||
      !type.getElementType().isIntOrIndexOrFloat() ||
      !hasGlobalMemorySpace(type))
    return false;
  // A gpu.launch captures its buffers from above.
  return buffer.getDefiningOp<memref::GetGlobalOp>() ||
         !kernel.getRegion().isAncestor(buffer.getParentRegion()) ||
         isKernelArgument(buffer);
}

/// Proves that `buffers` are disjoint from the writes in `summary`, or adds
/// run-time checks to `group`. In a remark, `hazard` completes "<op> may
/// write".
static LogicalResult requireDisjoint(const FunctionInfo &kernel,
                                     ArrayRef<Value> buffers,
                                     const AccessSummary &summary,
                                     StringRef hazard, ThreadGroup &group) {
  if (summary.exceedsScanLimit())
    return group.reject(
        llvm::formatv("more than {0} ops would have to be scanned for writes",
                      AccessSummary::maxScannedOps));
  auto reportHazard = [&](Operation *writer) {
    return group.reject(describeOp(writer) + " may write " + hazard);
  };
  if (summary.unknownOp)
    return reportHazard(summary.unknownOp);
  // Each underlying object, with the first op that writes it.
  llvm::MapVector<Value, Operation *> writers;
  for (const AccessSummary::Access &access : summary.accesses)
    if (access.isWrite)
      writers.try_emplace(getUnderlyingMemRef(access.address), access.op);
  for (Value buffer : buffers) {
    for (auto [written, writer] : writers) {
      if (areProvablyDisjoint(buffer, written))
        continue;
      bool canCheckAtRunTime =
          buffer != written && isGlobalBuffer(written, kernel) &&
          cast<MemRefType>(buffer.getType()).getMemorySpace() ==
              cast<MemRefType>(written.getType()).getMemorySpace();
      if (!canCheckAtRunTime)
        return reportHazard(writer);
      group.runtimeAliasChecks.insert({buffer, written});
    }
  }
  if (group.runtimeAliasChecks.size() > maxGroupAliasChecks)
    return group.reject(
        llvm::formatv("it needs {0} run-time alias checks; the limit is {1}",
                      group.runtimeAliasChecks.size(), maxGroupAliasChecks));
  return success();
}

LogicalResult vectorization::checkWriteHazards(Operation *loop,
                                               const FunctionInfo &kernel,
                                               ArrayRef<Value> buffers,
                                               ThreadGroup &group) {
  assert(group.lastReduction->getBlock() == loop->getBlock() &&
         "the reductions must follow the loop in its block");
  for (Value buffer : buffers)
    if (!isGlobalBuffer(buffer, kernel))
      return group.reject("it loads from " + describeValue(buffer) +
                          ", which may not be global memory");

  AccessSummary unordered;
  unordered.addOpsUpToBarrier(loop, kernel.op,
                              AccessSummary::Direction::Before);
  for (Operation *op = loop; op != group.lastReduction && !unordered.unknownOp;
       op = op->getNextNode())
    unordered.addOp(op);
  // An atomic may acquire, which gives one thread a different view of memory.
  if (unordered.atomic)
    unordered.unknownOp = unordered.atomic;
  return requireDisjoint(
      kernel, buffers, unordered,
      "memory that the loop reads, with no barrier in between", group);
}

LogicalResult vectorization::checkUniformBuffers(const FunctionInfo &kernel,
                                                 ArrayRef<Value> buffers,
                                                 ThreadGroup &group) {
  if (buffers.empty())
    return success();
  AccessSummary summary;
  summary.addRegions(kernel.op);
  return requireDisjoint(
      kernel, buffers, summary,
      "memory from which a value that must be uniform is loaded", group);
}
