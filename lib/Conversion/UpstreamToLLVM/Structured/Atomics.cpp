//===- Atomics.cpp - Lowers the atomic ops of the memref dialect ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A memref.generic_atomic_rmw, and a memref.atomic_rmw for which LLVM has no
// instruction, is a loop that compares and swaps the bits of the element:
//
//   ^loop(%old: i32):
//     %new = bitcast(body(bitcast(%old)))
//     %seen, %swapped = llvm.cmpxchg %address, %old, %new
//     llvm.cond_br %swapped, ^exit, ^loop(%seen)
//
// The ops promise no ordering. Upstream emits `acq_rel`, which stock NVPTX
// drops and ours would keep. So on NVIDIA they are `monotonic`, and get no
// fence that stock lacks. There an `atomicrmw` has the scope of stock's
// instruction, which is the device.

#include "../../Common/TargetLoweringInfo.h"
#include "StructuredOps.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

/// The LLVM dialect has no atomic op on wider integers.
static constexpr unsigned maxAtomicBitWidth = 64;

static std::optional<LLVM::AtomicBinOp>
getAtomicInstruction(arith::AtomicRMWKind kind) {
  using From = arith::AtomicRMWKind;
  using To = LLVM::AtomicBinOp;
  static constexpr std::pair<From, To> instructions[] = {
      {From::addf, To::fadd},         {From::addi, To::add},
      {From::andi, To::_and},         {From::assign, To::xchg},
      {From::maximumf, To::fmaximum}, {From::maxnumf, To::fmax},
      {From::maxs, To::max},          {From::maxu, To::umax},
      {From::minimumf, To::fminimum}, {From::minnumf, To::fmin},
      {From::mins, To::min},          {From::minu, To::umin},
      {From::ori, To::_or},           {From::xori, To::_xor}};
  for (auto [from, to] : instructions)
    if (from == kind)
      return to;
  return std::nullopt;
}

/// Returns the number of bits that an element of `type` occupies in memory.
static unsigned getStorageBitWidth(Type type) {
  return llvm::PowerOf2Ceil(std::max(type.getIntOrFloatBitWidth(), 8U));
}

LogicalResult structured::expandAtomicUpdate(RewriterBase &rewriter,
                                             memref::AtomicRMWOp op) {
  Type type = op.getType();
  arith::AtomicRMWKind kind = op.getKind();
  if (isa<IntegerType>(type) && (kind == arith::AtomicRMWKind::maxnumf ||
                                 kind == arith::AtomicRMWKind::minnumf))
    return op.emitOpError("with kind '")
           << stringifyEnum(kind) << "' expects a floating-point type, but has "
           << type;
  unsigned width = type.getIntOrFloatBitWidth();
  if (isa<IntegerType>(type) && width > maxAtomicBitWidth)
    return op.emitOpError("has elements of ")
           << width << " bits; expected at most " << maxAtomicBitWidth;
  if (getAtomicInstruction(kind) && LLVM::isCompatibleType(type) &&
      width == getStorageBitWidth(type))
    return success();

  Location loc = op.getLoc();
  auto loop = memref::GenericAtomicRMWOp::create(rewriter, loc, op.getMemref(),
                                                 op.getIndices());
  rewriter.setInsertionPointToStart(loop.getBody());
  Value updated = op.getValue();
  if (kind != arith::AtomicRMWKind::assign)
    updated = arith::getReductionOp(kind, rewriter, loc, loop.getCurrentValue(),
                                    updated);
  memref::AtomicYieldOp::create(rewriter, loc, updated);
  rewriter.replaceOp(op, loop);
  return success();
}

LogicalResult structured::checkAtomicIndices(memref::GenericAtomicRMWOp op) {
  int64_t rank = op.getMemref().getType().getRank();
  if (std::ssize(op.getIndices()) == rank)
    return success();
  return op.emitOpError("has ")
         << op.getIndices().size() << " indices; expected " << rank
         << ", the rank of its memref";
}

namespace {
template <typename OpT>
struct OrderedAtomicLowering : ConvertOpToLLVMPattern<OpT> {
  OrderedAtomicLowering(const LLVMTypeConverter &converter,
                        AtomicSemantics semantics)
      : ConvertOpToLLVMPattern<OpT>(converter, overridingBenefit),
        ordering(semantics.ordering), updateScope(semantics.scope) {}

  LLVM::AtomicOrdering ordering;
  StringRef updateScope;
};

struct AtomicUpdateLowering : OrderedAtomicLowering<memref::AtomicRMWOp> {
  using OrderedAtomicLowering::OrderedAtomicLowering;

  LogicalResult
  matchAndRewrite(memref::AtomicRMWOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    std::optional<LLVM::AtomicBinOp> instruction =
        getAtomicInstruction(op.getKind());
    if (!instruction)
      return failure();
    Value address =
        getStridedElementPtr(rewriter, op.getLoc(), op.getMemRefType(),
                             adaptor.getMemref(), adaptor.getIndices());
    // On AMD an ordering would write back the caches around each update of
    // workgroup memory.
    bool isInWorkgroup =
        cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() ==
        workgroupAddressSpace;
    rewriter.replaceOpWithNewOp<LLVM::AtomicRMWOp>(
        op, *instruction, address, adaptor.getValue(),
        isInWorkgroup ? LLVM::AtomicOrdering::monotonic : ordering,
        updateScope);
    return success();
  }
};

// WORKAROUND(memref-generic-atomic, llvm/llvm-project#194300): upstream
// compares floats with `cmpxchg`, copies only the first block of the body, and
// starts from a load that is not atomic.
struct CompareAndSwapLoopLowering
    : OrderedAtomicLowering<memref::GenericAtomicRMWOp> {
  using OrderedAtomicLowering::OrderedAtomicLowering;

  /// Converts between an element and the integer that is its storage.
  static Value convertBits(OpBuilder &builder, Location loc, Value value,
                           Type type) {
    unsigned from = value.getType().getIntOrFloatBitWidth();
    unsigned to = type.getIntOrFloatBitWidth();
    if (from < to)
      return LLVM::ZExtOp::create(builder, loc, type, value);
    if (from > to)
      return LLVM::TruncOp::create(builder, loc, type, value);
    if (value.getType() == type)
      return value;
    return LLVM::BitcastOp::create(builder, loc, type, value);
  }

  LogicalResult
  matchAndRewrite(memref::GenericAtomicRMWOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    Type elementType = getTypeConverter()->convertType(op.getType());
    if (!elementType || getStorageBitWidth(elementType) > maxAtomicBitWidth)
      return failure();
    Region &region = op.getAtomicBody();
    FailureOr<Block *> body =
        rewriter.convertRegionTypes(&region, *getTypeConverter());
    if (failed(body))
      return failure();
    auto yield = cast<memref::AtomicYieldOp>(region.back().getTerminator());

    unsigned width = getStorageBitWidth(elementType);
    Type storageType = rewriter.getIntegerType(width);
    Value address = getStridedElementPtr(
        rewriter, loc, cast<MemRefType>(op.getMemref().getType()),
        adaptor.getMemref(), adaptor.getIndices());
    auto initial =
        LLVM::LoadOp::create(rewriter, loc, storageType, address, width / 8);
    initial.setOrdering(LLVM::AtomicOrdering::monotonic);
    Block *preheader = op->getBlock();
    Block *exit = rewriter.splitBlock(preheader, op->getIterator());
    Block *header = rewriter.createBlock(exit, storageType, loc);
    Value expected = header->getArgument(0);
    Value current = convertBits(rewriter, loc, expected, elementType);
    LLVM::BrOp::create(rewriter, loc, current, *body);
    rewriter.inlineRegionBefore(region, exit);
    rewriter.setInsertionPointToEnd(preheader);
    LLVM::BrOp::create(rewriter, loc, initial.getResult(), header);

    rewriter.setInsertionPoint(yield);
    Value desired =
        convertBits(rewriter, loc, rewriter.getRemappedValue(yield.getResult()),
                    storageType);
    Value outcome = LLVM::AtomicCmpXchgOp::create(
        rewriter, loc, address, expected, desired, ordering,
        LLVM::AtomicOrdering::monotonic);
    Value seen = LLVM::ExtractValueOp::create(rewriter, loc, outcome, 0);
    Value isSwapped = LLVM::ExtractValueOp::create(rewriter, loc, outcome, 1);
    rewriter.replaceOpWithNewOp<LLVM::CondBrOp>(yield, isSwapped, exit,
                                                ValueRange(), header, seen);
    rewriter.replaceOp(op, current);
    return success();
  }
};
} // namespace

void structured::populateAtomicConversions(const Target &target,
                                           LLVMTypeConverter &converter,
                                           RewritePatternSet &patterns) {
  patterns.add<AtomicUpdateLowering, CompareAndSwapLoopLowering>(
      converter, TargetLoweringInfo::get(target).getMemRefAtomicSemantics());
}
