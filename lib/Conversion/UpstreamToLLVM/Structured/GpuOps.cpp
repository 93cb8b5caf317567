//===- GpuOps.cpp - IDs, sizes, gpu.rotate and gpu.printf -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expresses the gpu ops that upstream does not lower for NVIDIA or AMD with
// those that it does, and corrects what it passes on from the others:
//
//   gpu.printf "%d %d", %i, %b : index, i8
//
// gets two arguments of type i32, which is what its format reads.

#include "../../GPUCollectives/SubgroupUtils.h"
#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/Printf.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "StructuredOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// Returns the `known_grid_size` of the function around `op`, or null.
static DenseI32ArrayAttr findKnownGridSize(Operation *op) {
  if (auto kernel = op->getParentOfType<gpu::GPUFuncOp>())
    return kernel.getKnownGridSizeAttr();
  auto function = op->getParentOfType<FunctionOpInterface>();
  return function ? gpu::GPUDialect::KnownGridSizeAttrHelper(op->getContext())
                        .getAttr(function)
                  : DenseI32ArrayAttr();
}

/// Lowers `op`, which returns an ID or a size, for clusters of one block.
static void lowerClusterIndex(RewriterBase &rewriter, Operation *op) {
  if (auto id = dyn_cast<gpu::ClusterIdOp>(op))
    rewriter.replaceOpWithNewOp<gpu::BlockIdOp>(op, id.getDimension());
  else if (auto size = dyn_cast<gpu::ClusterDimOp>(op))
    rewriter.replaceOpWithNewOp<gpu::GridDimOp>(op, size.getDimension());
  else if (isa<gpu::ClusterBlockIdOp>(op))
    rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op, 0);
  else
    rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op, 1);
}

LogicalResult structured::prepareClusterIndexOp(RewriterBase &rewriter,
                                                Operation *op,
                                                const Target &target) {
  if (target.getInfo().hasClusters(target.chip)) {
    prepareIndexOp(rewriter, op, target);
    return success();
  }
  if (auto function = op->getParentOfType<FunctionOpInterface>()) {
    std::optional<Dimensions> size = getDeclaredLaunchConfig(function).cluster;
    if (size && *size != Dimensions{1, 1, 1})
      return op->emitOpError("is in a kernel with clusters of several blocks, "
                             "which ")
             << target.chip << " does not have";
  }
  lowerClusterIndex(rewriter, op);
  return success();
}

void structured::prepareIndexOp(RewriterBase &rewriter, Operation *op,
                                const Target &target) {
  // WORKAROUND(gpu-index-upper-bound, unreported): upstream truncates a bound
  // to 32 bits, and excludes a size of 2^31 - 1 from its range.
  if (auto bound = op->getAttrOfType<IntegerAttr>("upper_bound");
      bound && bound.getValue().uge(INT32_MAX))
    op->removeAttr("upper_bound");
  if (auto size = dyn_cast<gpu::GridDimOp>(op)) {
    DenseI32ArrayAttr known = findKnownGridSize(op);
    if (known && known[unsigned(size.getDimension())] == INT32_MAX)
      rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op, INT32_MAX);
    return;
  }
  if (isa<gpu::SubgroupSizeOp>(op) &&
      !target.getInfo().hasSelectableSubgroupSize()) {
    rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op,
                                                        target.subgroupSize);
    return;
  }
  if (!isa<gpu::SubgroupIdOp, gpu::NumSubgroupsOp>(op))
    return;
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  auto [thread, threadCount] = emitLinearThreadIdAndCount(emitter);
  Value dividend = thread;
  if (isa<gpu::NumSubgroupsOp>(op))
    dividend = emitter.create<arith::AddIOp>(
        threadCount, emitter.integer(thread, target.subgroupSize - 1));
  Value quotient = emitter.create<arith::DivUIOp>(
      dividend, emitter.integer(thread, target.subgroupSize));
  rewriter.replaceOpWithNewOp<arith::IndexCastUIOp>(op, rewriter.getIndexType(),
                                                    quotient);
}

void structured::lowerRotate(RewriterBase &rewriter, gpu::RotateOp op) {
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  Value lane = emitLaneId(emitter);
  Value sum = emitter.create<arith::AddIOp>(
      lane, emitter.integer(lane, op.getOffset()));
  Value source = emitter.create<arith::AndIOp>(
      sum, emitter.integer(lane, op.getWidth() - 1));
  rewriter.replaceOpWithNewOp<gpu::ShuffleOp>(
      op, op.getValue(), source, emitter.integer(lane, op.getWidth()),
      gpu::ShuffleMode::IDX);
}

/// Converts the integer or index `value` to the integer that `parameter` reads.
static Value promotePrintfInteger(OpBuilder &builder, Location loc, Value value,
                                  PrintfParameter parameter) {
  Type type = builder.getIntegerType(parameter.bitWidth);
  bool isSigned = parameter.extendsSign(value.getType());
  if (value.getType().isIndex()) {
    if (isSigned)
      return arith::IndexCastOp::create(builder, loc, type, value);
    return arith::IndexCastUIOp::create(builder, loc, type, value);
  }
  unsigned width = value.getType().getIntOrFloatBitWidth();
  if (!value.getType().isSignlessInteger())
    value = UnrealizedConversionCastOp::create(
                builder, loc, builder.getIntegerType(width), value)
                .getResult(0);
  if (width == parameter.bitWidth)
    return value;
  if (width > parameter.bitWidth)
    return arith::TruncIOp::create(builder, loc, type, value);
  if (isSigned)
    return arith::ExtSIOp::create(builder, loc, type, value);
  return arith::ExtUIOp::create(builder, loc, type, value);
}

// WORKAROUND(gpu-printf-arguments, unreported): upstream passes each integer
// with its own width on NVIDIA, so that `vprintf` reads the wrong bytes, and
// passes a float of 8 bits or fewer as an integer.
void structured::promotePrintfArguments(RewriterBase &rewriter,
                                        gpu::PrintfOp op) {
  Location loc = op.getLoc();
  for (auto [argument, parameter] :
       llvm::zip(op.getArgsMutable(), parsePrintfParameters(op.getFormat()))) {
    Type type = argument.get().getType();
    if (type.isIntOrIndex())
      argument.set(
          promotePrintfInteger(rewriter, loc, argument.get(), parameter));
    else if (type.getIntOrFloatBitWidth() < 16)
      argument.set(arith::ExtFOp::create(rewriter, loc, rewriter.getF32Type(),
                                         argument.get()));
  }
}
