//===- NormalizeVariant.cpp - The initial form of a variant ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The kernel passes match one spelling of each construct, which this file
// produces. With a block of 256 threads:
//
//   %i = gpu.global_id x                   %base = arith.muli %block_id, %c256
//   %row = memref.subview %m[%i, 0] ...    %i = arith.addi %base, %thread_id
//   %x = memref.load %row[%j]        =>    %x = memref.load %m[%i, %j]

#include "NormalizeVariant.h"
#include "../Utils/SimplifyKernel.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GpuSafe/Transforms/Utils/LowerAffineOps.h"
#include "GpuSafe/Transforms/Utils/Structurize.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// A variant copies its kernel several times over, so the kernel must be small.
static constexpr unsigned maxVariantOpCount = 2000;

/// Returns whether `op` may read an ID or a size of the launch other than
/// through the gpu dialect, or is too exotic for any pass to transform.
static bool isOpaqueOp(Operation *op) {
  if (isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp, gpu::ClusterIdOp,
          gpu::ClusterDimOp, gpu::ClusterBlockIdOp, gpu::ClusterDimBlocksOp,
          gpu::WarpExecuteOnLane0Op>(op))
    return true;
  return !llvm::is_contained({"affine", "arith", "cf", "complex", "func", "gpu",
                              "gpusafe", "index", "llvm", "math", "memref",
                              "scf", "ub", "vector"},
                             op->getName().getDialectNamespace());
}

Operation *gpusafe::findOpaqueOp(gpu::GPUFuncOp kernel) {
  Operation *found = nullptr;
  unsigned opCount = 0;
  kernel.walk([&](Operation *op) {
    if (isOpaqueOp(op) || ++opCount > maxVariantOpCount)
      found = op;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

/// Returns a call that cannot be inlined and may have an effect, or null.
static Operation *inlineAllCalls(gpu::GPUFuncOp variant,
                                 SymbolTableCollection &symbolTables) {
  SmallVector<CallOpInterface> calls;
  variant.walk([&](CallOpInterface call) { calls.push_back(call); });
  if (calls.empty())
    return nullptr;
  // The gpu dialect lets nothing be inlined into the body of a gpu.func.
  CallInliner inliner(variant.getContext(), /*ignoreLegality=*/true);
  IRRewriter rewriter(variant.getContext());
  unsigned inlinedOpCount = 0;
  while (!calls.empty()) {
    CallOpInterface call = calls.pop_back_val();
    auto callee = dyn_cast_if_present<FunctionOpInterface>(
        call.resolveCallableInTable(&symbolTables));
    if (callee && callee.isExternal() && isPureDeclaration(callee))
      continue;
    if (!callee || callee.isExternal() || !inliner.isSupported(call, callee) ||
        LaneModel::hasLaneAttributes(callee) || callee->hasAttr("no_inline") ||
        call->hasAttr("no_inline"))
      return call;
    callee.walk([&](Operation *) { ++inlinedOpCount; });
    if (inlinedOpCount > maxVariantOpCount)
      return call;
    auto wrapper = dyn_cast<ConvergentOp>(call->getParentOp());
    if (wrapper && wrapper.getOnlyOp() == call &&
        wrapper.getParticipation() == Participation::Active)
      inlineSingleBlockRegion(wrapper, wrapper.getRegion());
    if (!callee.getFunctionBody().hasOneBlock())
      wrapInExecuteRegion(rewriter, call);
    if (failed(inliner.inlineCall(call, callee, &calls)))
      return call;
  }
  return nullptr;
}

/// Returns an op whose control flow cannot be structured, or null.
static Operation *structurizeVariant(gpu::GPUFuncOp variant,
                                     SymbolTableCollection &symbolTables) {
  SmallVector<Operation *> regionOps;
  variant.walk([&](scf::ExecuteRegionOp op) { regionOps.push_back(op); });
  if (!variant.getBody().hasOneBlock())
    regionOps.push_back(variant);
  if (regionOps.empty())
    return nullptr;
  IRRewriter rewriter(variant.getContext());
  StructuredBuilder builder(variant);
  LaneModel lanes([&](Operation *user, SymbolRefAttr symbol) {
    return symbolTables.lookupNearestSymbolFrom(user, symbol);
  });
  auto getSynchronizationKind = [&](Operation *op) {
    std::optional<LaneOpInfo> info = lanes.getLaneOpInfo(op, nullptr);
    if (!info || !info->collective)
      return SynchronizationKind::None;
    return info->collective->participation == Participation::Active
               ? SynchronizationKind::NonBlocking
               : SynchronizationKind::Blocking;
  };
  for (Operation *op : regionOps) {
    Region &region = op->getRegion(0);
    if (failed(structurizeRegion(region, builder, getSynchronizationKind,
                                 [](Operation *, const Twine &) {})))
      return op;
    if (op == variant)
      break;
    if (!isa<scf::YieldOp>(region.front().back()))
      return op;
    inlineSingleBlockRegion(op, region);
  }
  builder.finalize();
  return nullptr;
}

/// Makes `access` use the source of each subview and cast under its memref.
template <typename AccessOp>
static void bypassViews(AccessOp access) {
  IntegerBuilder builder(access);
  auto materialize = [&](OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
  };
  while (Operation *view = access.getMemref().getDefiningOp()) {
    if (!isa<memref::CastOp, memref::SubViewOp>(view) ||
        !isa<MemRefType>(view->getOperand(0).getType()))
      return;
    SmallVector<Value> indices = access.getIndices();
    if (auto subview = dyn_cast<memref::SubViewOp>(view)) {
      llvm::SmallBitVector droppedDimensions = subview.getDroppedDims();
      for (const auto &[dimension, offset, stride] : llvm::enumerate(
               subview.getMixedOffsets(), subview.getMixedStrides())) {
        Value start = materialize(offset);
        if (droppedDimensions[dimension]) {
          indices.insert(indices.begin() + dimension, start);
          continue;
        }
        Value scaled =
            builder.createMul(indices[dimension], materialize(stride));
        indices[dimension] = builder.createAdd(start, scaled);
      }
    }
    access.getMemrefMutable().assign(view->getOperand(0));
    access.getIndicesMutable().assign(indices);
  }
}

/// Returns the operand of a subview that `size` reads back, or null.
static OpFoldResult getSubviewSize(memref::DimOp size) {
  auto subview = size.getSource().getDefiningOp<memref::SubViewOp>();
  std::optional<int64_t> dimension = size.getConstantIndex();
  if (!subview || !dimension || *dimension < 0 ||
      *dimension >= subview.getType().getRank() ||
      subview.getDroppedDims().any())
    return nullptr;
  return subview.getMixedSizes()[*dimension];
}

/// Rewrites the IDs and sizes of the launch, and the accesses through views.
static void normalizeIndices(gpu::GPUFuncOp variant) {
  std::optional<Dimensions> block =
      getDeclaredLaunchConfig(variant, /*exactSizesOnly=*/true).block;
  std::optional<ArrayRef<int32_t>> grid = variant.getKnownGridSize();
  variant.walk([&](gpu::GlobalIdOp id) {
    IntegerBuilder builder(id);
    Value blockId = gpu::BlockIdOp::create(builder, id.getDimension());
    Value blockSize = gpu::BlockDimOp::create(builder, id.getDimension());
    Value base = builder.createMul(blockId, blockSize);
    Value threadId = gpu::ThreadIdOp::create(builder, id.getDimension());
    id.replaceAllUsesWith(builder.createAdd(base, threadId));
    id.erase();
  });
  variant.walk([&](Operation *op) {
    OpBuilder builder(op);
    OpFoldResult replacement;
    auto setConstant = [&](int64_t value) {
      replacement = builder.getIndexAttr(value);
    };
    auto getAxis = [](auto id) {
      // The bound describes the launch of the source.
      id.removeUpperBoundAttr();
      return unsigned(id.getDimension());
    };
    if (auto size = dyn_cast<gpu::BlockDimOp>(op)) {
      if (unsigned axis = getAxis(size); block)
        setConstant((*block)[axis]);
    } else if (auto size = dyn_cast<gpu::GridDimOp>(op)) {
      if (unsigned axis = getAxis(size); grid)
        setConstant((*grid)[axis]);
    } else if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
      if (unsigned axis = getAxis(id); block && (*block)[axis] == 1)
        setConstant(0);
    } else if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
      if (unsigned axis = getAxis(id); grid && (*grid)[axis] == 1)
        setConstant(0);
    } else if (auto size = dyn_cast<memref::DimOp>(op)) {
      replacement = getSubviewSize(size);
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      bypassViews(load);
    } else if (auto store = dyn_cast<memref::StoreOp>(op)) {
      bypassViews(store);
    } else if (auto atomic = dyn_cast<memref::AtomicRMWOp>(op)) {
      bypassViews(atomic);
    }
    if (replacement)
      op->getResult(0).replaceAllUsesWith(
          getValueOrCreateConstantIndexOp(builder, op->getLoc(), replacement));
  });
}

Operation *gpusafe::normalizeVariant(gpu::GPUFuncOp variant,
                                     SymbolTableCollection &symbolTables) {
  if (Operation *call = inlineAllCalls(variant, symbolTables))
    return call;
  if (Operation *opaque = findOpaqueOp(variant))
    return opaque;
  if (failed(lowerAllAffineOps(variant)))
    return variant;
  // Protection inserts the markers again, after the kernel passes.
  variant.walk([](ReconvergeOp marker) { marker.erase(); });
  IRRewriter rewriter(variant.getContext());
  (void)eraseUnreachableBlocks(rewriter, variant.getBody());
  if (Operation *unstructured = structurizeVariant(variant, symbolTables))
    return unstructured;
  normalizeIndices(variant);
  simplifyKernel(variant);
  return nullptr;
}
