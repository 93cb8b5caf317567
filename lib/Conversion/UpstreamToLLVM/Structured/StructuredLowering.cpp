//===- StructuredLowering.cpp - Entry points ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the affine, memref and gpu ops that upstream mishandles in one walk,
// and passes each to its lowering. The ops that a lowering creates are
// processed in the same way.

#include "StructuredLowering.h"
#include "../../Common/TargetLoweringInfo.h"
#include "../../GPUCollectives/GPUCollectives.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "StructuredOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

namespace {
/// The ops that remain to be prepared, in the order of their insertion.
class PreparationWorklist : public RewriterBase::Listener {
public:
  void insert(Operation *op) {
    bool isCandidate = isa_and_present<memref::MemRefDialect, gpu::GPUDialect>(
                           op->getDialect()) ||
                       isa<affine::AffineApplyOp>(op) ||
                       op->hasTrait<OpTrait::IsIsolatedFromAbove>();
    if (isCandidate && !isa<memref::LoadOp, memref::StoreOp>(op) &&
        pending.insert(op).second)
      ops.push_back(op);
  }
  /// Returns null if no op remains.
  Operation *takeNext() {
    while (nextIndex < ops.size()) {
      Operation *op = ops[nextIndex];
      ++nextIndex;
      if (pending.erase(op))
        return op;
    }
    return nullptr;
  }

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    insert(op);
  }
  void notifyOperationErased(Operation *op) override { pending.erase(op); }

  SmallVector<Operation *> ops;
  DenseSet<Operation *> pending;
  size_t nextIndex = 0;
};
} // namespace

/// Upstream's error for a layout that is not strided has no location.
static LogicalResult checkStridedLayouts(Operation *op, TypeRange types) {
  for (Type type : types)
    if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.isStrided())
      return op->emitOpError("cannot be lowered: the layout of ")
             << memref << " is not strided; run --normalize-memrefs first";
  return success();
}

static LogicalResult prepareMemRefOp(RewriterBase &rewriter, Operation *op,
                                     const Target &target,
                                     SymbolTableCollection &symbols) {
  using namespace memref;
  if (!op->use_empty() && failed(checkStridedLayouts(op, op->getResultTypes())))
    return failure();
  if (isa<AllocOp, AllocaOp>(op))
    return lowerAllocation(rewriter, op, target, symbols);
  if (auto global = dyn_cast<GlobalOp>(op))
    return prepareGlobal(rewriter, global, target, symbols);
  if (auto atomic = dyn_cast<AtomicRMWOp>(op))
    return expandAtomicUpdate(rewriter, atomic);
  if (auto atomic = dyn_cast<GenericAtomicRMWOp>(op))
    return checkAtomicIndices(atomic);
  TypeSwitch<Operation *>(op)
      .Case([&](SubViewOp view) { lowerSubView(rewriter, view); })
      .Case([&](ExpandShapeOp view) { lowerExpandShape(rewriter, view); })
      .Case([&](CollapseShapeOp view) { lowerCollapseShape(rewriter, view); })
      .Case([&](ReshapeOp view) { lowerReshape(rewriter, view); })
      .Case([&](CopyOp copy) { lowerCopy(rewriter, copy); })
      .Case([&](DeallocOp dealloc) {
        lowerDeallocation(rewriter, dealloc, target);
      });
  return success();
}

static LogicalResult prepareGpuOp(RewriterBase &rewriter, Operation *op,
                                  const Target &target,
                                  SymbolTableCollection &symbols) {
  if (failed(GPULoweringInfo::get(target).checkMatrixOp(op)))
    return failure();
  if (auto memory = dyn_cast<gpu::DynamicSharedMemoryOp>(op))
    return lowerDynamicSharedMemory(rewriter, memory, target, symbols);
  if (auto broadcast = dyn_cast<gpu::SubgroupBroadcastOp>(op))
    return lowerBroadcast(broadcast, target);
  if (isa<gpu::ClusterIdOp, gpu::ClusterDimOp, gpu::ClusterBlockIdOp,
          gpu::ClusterDimBlocksOp>(op))
    return prepareClusterIndexOp(rewriter, op, target);
  if (auto rotate = dyn_cast<gpu::RotateOp>(op))
    lowerRotate(rewriter, rotate);
  else if (auto print = dyn_cast<gpu::PrintfOp>(op))
    promotePrintfArguments(rewriter, print);
  else
    prepareIndexOp(rewriter, op, target);
  return success();
}

static LogicalResult prepareStructuredOp(RewriterBase &rewriter, Operation *op,
                                         const Target &target,
                                         SymbolTableCollection &symbols) {
  if (auto function = dyn_cast<gpu::GPUFuncOp>(op);
      function && failed(normalizeAttributions(function, target)))
    return failure();
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return failure(
        failed(checkStridedLayouts(op, function.getArgumentTypes())) ||
        failed(checkStridedLayouts(op, function.getResultTypes())));
  // Upstream's later patterns then have no affine.apply of the input to compose
  // with their own, and to simplify.
  if (isa<affine::AffineApplyOp>(op))
    return lowerAffineOp(rewriter, op);
  if (isa_and_present<memref::MemRefDialect>(op->getDialect()))
    return prepareMemRefOp(rewriter, op, target, symbols);
  if (target.isGPU() && isa_and_present<gpu::GPUDialect>(op->getDialect()))
    return prepareGpuOp(rewriter, op, target, symbols);
  return success();
}

LogicalResult gpusafe::prepareStructuredOps(Operation *module,
                                            const Target &target) {
  PreparationWorklist worklist;
  SmallVector<memref::ReallocOp> reallocations;
  bool hasByteViews = false;
  module->walk([&](Operation *op) {
    hasByteViews |= isa<memref::ViewOp>(op);
    if (auto realloc = dyn_cast<memref::ReallocOp>(op))
      reallocations.push_back(realloc);
    else if (op != module)
      worklist.insert(op);
  });

  IRRewriter rewriter(module->getContext(), &worklist);
  // The lowering of an allocation must see all of its deallocations.
  for (memref::ReallocOp op : reallocations) {
    rewriter.setInsertionPoint(op);
    lowerRealloc(rewriter, op);
  }
  SymbolTableCollection symbols;
  while (Operation *op = worklist.takeNext()) {
    alignStorage(op, hasByteViews);
    rewriter.setInsertionPoint(op);
    if (failed(prepareStructuredOp(rewriter, op, target, symbols)))
      return failure();
  }
  return success();
}

void gpusafe::populateStructuredConversions(const Target &target,
                                            LLVMTypeConverter &converter,
                                            RewritePatternSet &patterns) {
  populateAtomicConversions(target, converter, patterns);
  populateCopyConversions(converter, patterns);
  populateDescriptorConversions(converter, patterns);
}
