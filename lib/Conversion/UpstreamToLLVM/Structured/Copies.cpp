//===- Copies.cpp - Lowers memref.copy ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A copy between contiguous memrefs is a `memcpy`, or a `memmove` if they may
// overlap. Any other copy is a loop nest:
//
//   scf.for %i = 0 to %rows { scf.for %j = 0 to %columns {
//     memref.store (memref.load %source[%i, %j]), %target[%i, %j] } }
//
// If the operands may overlap and the target starts at a higher address, the
// nest runs backwards. That preserves the source if both have the same
// row-major strides.
//
// WORKAROUND(memref-copy-runtime-call, unreported): upstream calls the host
// library function `memrefCopy` for a strided or unranked copy, on GPUs too.

#include "GpuSafe/Models/Lanes.h"
#include "StructuredOps.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// Marks a contiguous memref.copy whose operands may overlap.
static constexpr StringLiteral mayOverlapAttrName = "may_overlap";

/// Returns whether `root` is an argument of a function that is called from
/// outside the module only, whose buffers are taken to be disjoint.
static bool isEntryPointArgument(Value root) {
  auto argument = dyn_cast<BlockArgument>(root);
  return argument && argument.getOwner()->isEntryBlock() &&
         isKernel(argument.getOwner()->getParentOp());
}

static bool mayCopyOverlap(memref::CopyOp op) {
  Value source = getViewRoot(op.getSource());
  Value target = getViewRoot(op.getTarget());
  if (source == target)
    return true;
  auto sourceGlobal = source.getDefiningOp<memref::GetGlobalOp>();
  auto targetGlobal = target.getDefiningOp<memref::GetGlobalOp>();
  // Globals of size 0 all name dynamic workgroup memory.
  if (sourceGlobal && targetGlobal)
    return sourceGlobal.getName() == targetGlobal.getName() ||
           !sourceGlobal.getType().getNumElements();
  auto isAllocation = [](Value root) {
    return isa_and_present<memref::AllocOp, memref::AllocaOp>(
        root.getDefiningOp());
  };
  auto isFunctionArgument = [](Value root) {
    auto argument = dyn_cast<BlockArgument>(root);
    return argument && argument.getOwner()->isEntryBlock() &&
           isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
  };
  auto isIdentified = [&](Value root) {
    return isAllocation(root) || isEntryPointArgument(root) ||
           root.getDefiningOp<memref::GetGlobalOp>();
  };
  if (isIdentified(source) && isIdentified(target))
    return false;
  return !(isAllocation(source) && isFunctionArgument(target)) &&
         !(isAllocation(target) && isFunctionArgument(source));
}

/// This is the condition under which upstream emits a `memcpy`.
static bool isContiguousMemRef(Value memref) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  return type && (type.getLayout().isIdentity() ||
                  (type.hasStaticShape() && type.getNumElements() > 0 &&
                   memref::isStaticShapeAndContiguousRowMajor(type)));
}

/// Returns a type for any memref with `rank` and the elements of `memref`.
static MemRefType getDynamicLayoutType(Value memref, int64_t rank) {
  auto type = cast<BaseMemRefType>(memref.getType());
  SmallVector<int64_t> dynamic(rank, ShapedType::kDynamic);
  return MemRefType::get(
      dynamic, type.getElementType(),
      StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic, dynamic),
      type.getMemorySpace());
}

/// Returns the offset of `memref`, which may be unranked.
static Value readMemRefOffset(OpBuilder &builder, Location loc, Value memref) {
  if (isa<MemRefType>(memref.getType()))
    return memref::ExtractStridedMetadataOp::create(builder, loc, memref)
        .getOffset();
  // See `UnrankedDimLowering`.
  return memref::DimOp::create(builder, loc, memref, -1);
}

/// Returns a function that maps an iteration of a loop up to a size to the
/// index that it copies.
static auto getCopyOrder(OpBuilder &builder, memref::CopyOp op) {
  Location loc = op.getLoc();
  Value isBackwards;
  if (mayCopyOverlap(op)) {
    Value sourceOffset = readMemRefOffset(builder, loc, op.getSource());
    Value targetOffset = readMemRefOffset(builder, loc, op.getTarget());
    isBackwards = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt,
                                        sourceOffset, targetOffset);
  }
  return [&builder, loc, isBackwards](Value iteration, Value size) -> Value {
    if (!isBackwards)
      return iteration;
    Value last = arith::SubIOp::create(
        builder, loc, size, arith::ConstantIndexOp::create(builder, loc, 1));
    Value reversed = arith::SubIOp::create(builder, loc, last, iteration);
    return arith::SelectOp::create(builder, loc, isBackwards, reversed,
                                   iteration);
  };
}

static void createRankedCopy(OpBuilder &builder, memref::CopyOp op) {
  Location loc = op.getLoc();
  auto getIndex = getCopyOrder(builder, op);
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  auto sourceType = cast<MemRefType>(op.getSource().getType());
  SmallVector<Value> sizes, indices;
  for (int64_t dimension = 0; dimension < sourceType.getRank(); ++dimension)
    sizes.push_back(memref::DimOp::create(
        builder, loc,
        sourceType.isDynamicDim(dimension) ? op.getTarget() : op.getSource(),
        dimension));
  for (Value size : sizes) {
    auto loop = scf::ForOp::create(builder, loc, zero, size, one);
    builder.setInsertionPointToStart(loop.getBody());
    indices.push_back(getIndex(loop.getInductionVar(), size));
  }
  Value element = memref::LoadOp::create(builder, loc, op.getSource(), indices);
  memref::StoreOp::create(builder, loc, element, op.getTarget(), indices);
}

/// Returns a view of rank 0 of element `linearIndex`, in row-major order, of
/// the unranked `memref`.
static Value createElementView(OpBuilder &builder, Location loc, Value memref,
                               Value linearIndex) {
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  Value rank = memref::RankOp::create(builder, loc, memref);
  Value last = arith::SubIOp::create(builder, loc, rank, one);
  auto addDimension = [&](OpBuilder &body, Location, Value iteration,
                          ValueRange state) {
    Value dimension = arith::SubIOp::create(body, loc, last, iteration);
    Value size = memref::DimOp::create(body, loc, memref, dimension);
    Value stride = memref::DimOp::create(
        body, loc, memref, arith::AddIOp::create(body, loc, rank, dimension));
    Value index = arith::RemUIOp::create(body, loc, state[0], size);
    Value outerIndex = arith::DivUIOp::create(body, loc, state[0], size);
    Value term = arith::MulIOp::create(body, loc, index, stride);
    Value offset = arith::AddIOp::create(body, loc, state[1], term);
    scf::YieldOp::create(body, loc, ValueRange{outerIndex, offset});
  };
  Value start = readMemRefOffset(builder, loc, memref);
  Value offset =
      scf::ForOp::create(builder, loc, zero, rank, one,
                         ValueRange{linearIndex, start}, addDimension)
          .getResult(1);
  return memref::ReinterpretCastOp::create(
      builder, loc, getDynamicLayoutType(memref, /*rank=*/0), memref, offset,
      ValueRange(), ValueRange());
}

static void createUnrankedCopy(OpBuilder &builder, memref::CopyOp op) {
  Location loc = op.getLoc();
  auto getIndex = getCopyOrder(builder, op);
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  Value rank = memref::RankOp::create(builder, loc, op.getSource());
  auto multiplySize = [&](OpBuilder &body, Location, Value dimension,
                          ValueRange product) {
    Value size = memref::DimOp::create(body, loc, op.getSource(), dimension);
    Value next = arith::MulIOp::create(body, loc, product[0], size);
    scf::YieldOp::create(body, loc, next);
  };
  Value elementCount =
      scf::ForOp::create(builder, loc, zero, rank, one, one, multiplySize)
          .getResult(0);
  auto loop = scf::ForOp::create(builder, loc, zero, elementCount, one);
  builder.setInsertionPointToStart(loop.getBody());
  Value index = getIndex(loop.getInductionVar(), elementCount);
  Value source = createElementView(builder, loc, op.getSource(), index);
  Value target = createElementView(builder, loc, op.getTarget(), index);
  Value element = memref::LoadOp::create(builder, loc, source);
  memref::StoreOp::create(builder, loc, element, target);
}

/// Gives both operands of `op` a rank if that of either is known.
static void inferCopyRanks(OpBuilder &builder, memref::CopyOp op) {
  std::optional<int64_t> rank;
  for (OpOperand &operand : op->getOpOperands()) {
    if (auto cast = operand.get().getDefiningOp<memref::CastOp>();
        cast && isa<UnrankedMemRefType>(cast.getType()))
      operand.set(cast.getSource());
    if (auto type = dyn_cast<MemRefType>(operand.get().getType()))
      rank = type.getRank();
  }
  for (OpOperand &operand : op->getOpOperands())
    if (rank && isa<UnrankedMemRefType>(operand.get().getType()))
      operand.set(memref::CastOp::create(
          builder, op.getLoc(), getDynamicLayoutType(operand.get(), *rank),
          operand.get()));
}

void structured::lowerCopy(RewriterBase &rewriter, memref::CopyOp op) {
  inferCopyRanks(rewriter, op);
  if (llvm::all_of(op->getOperands(), isContiguousMemRef)) {
    if (mayCopyOverlap(op))
      op->setDiscardableAttr(mayOverlapAttrName, rewriter.getUnitAttr());
    return;
  }
  if (isa<MemRefType>(op.getSource().getType()))
    createRankedCopy(rewriter, op);
  else
    createUnrankedCopy(rewriter, op);
  rewriter.eraseOp(op);
}

namespace {
// WORKAROUND(memref-copy-overlap, unreported): upstream emits a `memcpy`, which
// is undefined for operands that overlap.
struct OverlappingCopyLowering : ConvertOpToLLVMPattern<memref::CopyOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::CopyOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op->hasAttr(mayOverlapAttrName))
      return failure();
    Location loc = op.getLoc();
    auto sourceType = cast<MemRefType>(op.getSource().getType());
    auto targetType = cast<MemRefType>(op.getTarget().getType());
    MemRefDescriptor source(adaptor.getSource());
    Value byteCount =
        getSizeInBytes(loc, sourceType.getElementType(), rewriter);
    for (auto [dimension, size] : llvm::enumerate(sourceType.getShape()))
      byteCount = LLVM::MulOp::create(
          rewriter, loc, byteCount,
          ShapedType::isDynamic(size)
              ? source.size(rewriter, loc, dimension)
              : createIndexAttrConstant(rewriter, loc, getIndexType(), size));
    Value sourceAddress =
        source.bufferPtr(rewriter, loc, *getTypeConverter(), sourceType);
    Value targetAddress =
        MemRefDescriptor(adaptor.getTarget())
            .bufferPtr(rewriter, loc, *getTypeConverter(), targetType);
    rewriter.replaceOpWithNewOp<LLVM::MemmoveOp>(
        op, targetAddress, sourceAddress, byteCount, /*isVolatile=*/false);
    return success();
  }
};
} // namespace

void structured::populateCopyConversions(LLVMTypeConverter &converter,
                                         RewritePatternSet &patterns) {
  patterns.add<OverlappingCopyLowering>(converter, overridingBenefit);
}
