//===- Descriptors.cpp - Conversions that read memref descriptors ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Converts the accesses and queries for which upstream asserts too much, or
// allocates stack memory each time that they are executed. With a stride that
// may be negative,
//
//   memref.load %m[%i] : memref<?xf32, strided<[?], offset: ?>>
//
// becomes `getelementptr inbounds`, without `nuw`.

#include "StructuredOps.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

static bool mayHaveNegativeStride(MemRefType type) {
  // A dynamic stride is represented by a negative value too.
  return !type.getLayout().isIdentity() && type.isStrided() &&
         llvm::any_of(type.getStridesAndOffset().first,
                      [](int64_t stride) { return stride < 0; });
}

namespace {
// WORKAROUND(memref-negative-stride, llvm/llvm-project#204309): upstream marks
// the address arithmetic `nuw`, which makes it poison for a negative stride.
template <typename AccessOp>
struct SignedStrideAccessLowering : ConvertOpToLLVMPattern<AccessOp> {
  using ConvertOpToLLVMPattern<AccessOp>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(AccessOp op, typename AccessOp::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    MemRefType type = op.getMemRefType();
    if (!mayHaveNegativeStride(type))
      return failure();
    Value address = this->getStridedElementPtr(
        rewriter, op.getLoc(), type, adaptor.getMemref(), adaptor.getIndices(),
        LLVM::GEPNoWrapFlags::inbounds);
    unsigned alignment = op.getAlignment().value_or(0);
    if constexpr (std::is_same_v<AccessOp, memref::LoadOp>)
      rewriter.replaceOpWithNewOp<LLVM::LoadOp>(
          op, this->getTypeConverter()->convertType(op.getType()), address,
          alignment, /*isVolatile=*/false, op.getNontemporal());
    else
      rewriter.replaceOpWithNewOp<LLVM::StoreOp>(
          op, adaptor.getValue(), address, alignment, /*isVolatile=*/false,
          op.getNontemporal());
    return success();
  }
};

/// Selects among the sizes. Upstream indexes a copy of them on the stack.
struct DynamicDimLowering : ConvertOpToLLVMPattern<memref::DimOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::DimOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto type = dyn_cast<MemRefType>(op.getSource().getType());
    if (!type || !type.getRank() || op.getConstantIndex())
      return failure();
    Location loc = op.getLoc();
    MemRefDescriptor descriptor(adaptor.getSource());
    Value result = descriptor.size(rewriter, loc, 0);
    for (int64_t dimension = 1; dimension < type.getRank(); ++dimension) {
      Value isSelected = LLVM::ICmpOp::create(
          rewriter, loc, LLVM::ICmpPredicate::eq, adaptor.getIndex(),
          createIndexAttrConstant(rewriter, loc, getIndexType(), dimension));
      result = LLVM::SelectOp::create(rewriter, loc, isSelected,
                                      descriptor.size(rewriter, loc, dimension),
                                      result);
    }
    rewriter.replaceOp(op, result);
    return success();
  }
};

/// The base of patterns on the descriptor of an unranked memref.
// WORKAROUND(memref-unranked-memory-space, unreported): upstream builds invalid
// IR for an unranked memref with a memory space, or crashes.
template <typename OpT>
struct UnrankedQueryLowering : ConvertOpToLLVMPattern<OpT> {
  using ConvertOpToLLVMPattern<OpT>::ConvertOpToLLVMPattern;

  /// Returns the type of the data pointers of the source of `op`, or null if
  /// the source is ranked.
  LLVM::LLVMPointerType getDataPointerType(OpT op) const {
    auto type = dyn_cast<UnrankedMemRefType>(op.getSource().getType());
    if (!type)
      return {};
    FailureOr<unsigned> space =
        this->getTypeConverter()->getMemRefAddressSpace(type);
    return failed(space) ? LLVM::LLVMPointerType()
                         : LLVM::LLVMPointerType::get(op.getContext(), *space);
  }
};

/// A descriptor holds the offset, the sizes and the strides consecutively. The
/// lowering of memref.copy relies on that, to read the offset as dimension -1
/// and stride `i` as dimension `rank + i`.
struct UnrankedDimLowering : UnrankedQueryLowering<memref::DimOp> {
  using UnrankedQueryLowering::UnrankedQueryLowering;

  LogicalResult
  matchAndRewrite(memref::DimOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    LLVM::LLVMPointerType pointerType = getDataPointerType(op);
    if (!pointerType)
      return failure();
    Location loc = op.getLoc();
    Value descriptor = UnrankedMemRefDescriptor(adaptor.getSource())
                           .memRefDescPtr(rewriter, loc);
    Value sizes = UnrankedMemRefDescriptor::sizeBasePtr(
        rewriter, loc, *getTypeConverter(), descriptor, pointerType);
    rewriter.replaceOp(
        op, UnrankedMemRefDescriptor::size(rewriter, loc, *getTypeConverter(),
                                           sizes, adaptor.getIndex()));
    return success();
  }
};

struct UnrankedPointerLowering
    : UnrankedQueryLowering<memref::ExtractAlignedPointerAsIndexOp> {
  using UnrankedQueryLowering::UnrankedQueryLowering;

  LogicalResult
  matchAndRewrite(memref::ExtractAlignedPointerAsIndexOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    LLVM::LLVMPointerType pointerType = getDataPointerType(op);
    if (!pointerType)
      return failure();
    Location loc = op.getLoc();
    Value descriptor = UnrankedMemRefDescriptor(adaptor.getSource())
                           .memRefDescPtr(rewriter, loc);
    Value pointer = UnrankedMemRefDescriptor::alignedPtr(
        rewriter, loc, *getTypeConverter(), descriptor, pointerType);
    rewriter.replaceOpWithNewOp<LLVM::PtrToIntOp>(op, getIndexType(), pointer);
    return success();
  }
};

/// Stores the descriptor of a cast to an unranked memref in one stack slot for
/// the whole function, if no earlier result of the cast can still be in use.
/// Upstream allocates a slot each time, which overflows the stack in a loop.
struct UnrankedCastLowering : ConvertOpToLLVMPattern<memref::CastOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::CastOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto sourceType = dyn_cast<MemRefType>(op.getSource().getType());
    auto resultType = dyn_cast<UnrankedMemRefType>(op.getType());
    auto consumesDescriptor = [](Operation *user) {
      return isa<CallOpInterface, memref::CastOp, memref::DimOp, memref::RankOp,
                 memref::ReinterpretCastOp>(user);
    };
    if (!sourceType || !resultType || op->getBlock()->isEntryBlock() ||
        !llvm::all_of(op->getUsers(), consumesDescriptor))
      return failure();
    Location loc = op.getLoc();
    rewriter.setInsertionPointToStart(&op->getParentRegion()->front());
    Value slot = LLVM::AllocaOp::create(
        rewriter, loc, getPtrType(), adaptor.getSource().getType(),
        createIndexAttrConstant(rewriter, loc, getIndexType(), 1));
    rewriter.setInsertionPoint(op);
    LLVM::StoreOp::create(rewriter, loc, adaptor.getSource(), slot);
    Value rank = createIndexAttrConstant(rewriter, loc, getIndexType(),
                                         sourceType.getRank());
    rewriter.replaceOp(
        op, UnrankedMemRefDescriptor::pack(rewriter, loc, *getTypeConverter(),
                                           resultType, {rank, slot}));
    return success();
  }
};

// WORKAROUND(memref-bare-pointer-return, unreported): with a bare-pointer
// convention, upstream returns the allocated pointer, not the aligned one.
template <typename OpT>
struct BarePointerReturnLowering : ConvertOpToLLVMPattern<OpT> {
  using ConvertOpToLLVMPattern<OpT>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Operation *terminator = op;
    auto function = dyn_cast<LLVM::LLVMFuncOp>(terminator->getParentOp());
    if (!function)
      return failure();
    Type resultType = function.getFunctionType().getReturnType();
    SmallVector<Value> results(adaptor.getOperands());
    SmallVector<Type> fieldTypes = {resultType};
    if (auto packed = dyn_cast<LLVM::LLVMStructType>(resultType);
        packed && results.size() > 1)
      fieldTypes.assign(packed.getBody().begin(), packed.getBody().end());
    Location loc = terminator->getLoc();
    bool hasBarePointer = false;
    for (auto [type, fieldType, result] :
         llvm::zip(terminator->getOperandTypes(), fieldTypes, results)) {
      if (!isa<MemRefType>(type) || !isa<LLVM::LLVMPointerType>(fieldType))
        continue;
      result = MemRefDescriptor(result).alignedPtr(rewriter, loc);
      hasBarePointer = true;
    }
    if (!hasBarePointer)
      return failure();
    Value returned = results.front();
    if (results.size() > 1) {
      returned = LLVM::PoisonOp::create(rewriter, loc, resultType);
      for (int64_t index = 0; index < std::ssize(results); ++index)
        returned = LLVM::InsertValueOp::create(rewriter, loc, returned,
                                               results[index], index);
    }
    rewriter.replaceOpWithNewOp<LLVM::ReturnOp>(terminator, returned);
    return success();
  }
};
} // namespace

void structured::populateDescriptorConversions(LLVMTypeConverter &converter,
                                               RewritePatternSet &patterns) {
  patterns.add<SignedStrideAccessLowering<memref::LoadOp>,
               SignedStrideAccessLowering<memref::StoreOp>, DynamicDimLowering,
               UnrankedDimLowering, UnrankedPointerLowering,
               UnrankedCastLowering, BarePointerReturnLowering<func::ReturnOp>,
               BarePointerReturnLowering<gpu::ReturnOp>>(converter,
                                                         overridingBenefit);
}
