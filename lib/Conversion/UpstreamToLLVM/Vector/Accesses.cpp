//===- Accesses.cpp - Splits loads, stores, gathers and scatters ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream converts a 1-D access to one LLVM access. That is right only if the
// memref's last dimension has the layout of an LLVM vector. Every other access
// is lowered as a `MemorySlice`:
//
//   vector.store %v, %m[%i, %j] : memref<?x?xf32>, vector<2x4xf32>
//
// becomes a vector.store of a vector<4xf32> at [%i, %j] and at [%i + 1, %j].

#include "MemorySlice.h"
#include "VectorRewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the unsigned or signed `offsets` of a gather or scatter as signless
/// integers whose sign extension has the same value.
static Value createSignlessOffsets(ImplicitLocOpBuilder &builder,
                                   Value offsets) {
  auto type = cast<VectorType>(offsets.getType());
  auto elementType = dyn_cast<IntegerType>(type.getElementType());
  if (!elementType || elementType.isSignless())
    return offsets;
  offsets = vector::BitCastOp::create(
      builder, type.clone(builder.getIntegerType(elementType.getWidth())),
      offsets);
  if (elementType.isSigned())
    return offsets;
  // WORKAROUND(vector-unsigned-gather-offsets, unreported): A gather or scatter
  // sign-extends offsets of an unsigned type.
  return arith::IndexCastUIOp::create(
      builder, type.clone(builder.getIndexType()), offsets);
}

/// Splits `op`, whose type is `type`, unless upstream can convert it or it is
/// no slice of its memref. `slice` has no type and no axes yet. `data` is the
/// stored value or the passthru.
static bool splitAccess(Operation *op, VectorType type, MemorySlice slice,
                        Value data, RewriterBase &rewriter) {
  MemRefType baseType = slice.base.getType();
  int64_t rank = type.getRank();
  bool hasUnsignedOffsets =
      slice.offsets && cast<VectorType>(slice.offsets.getType())
                           .getElementType()
                           .isUnsignedInteger();
  bool isOneElement = baseType.getElementType() == type;
  if (rank == 0 || (rank == 1 && !hasUnsignedOffsets &&
                    (isOneElement || hasVectorRows(baseType))))
    return false;
  if (baseType.getRank() < (slice.offsets ? 1 : rank) ||
      llvm::is_contained(type.getScalableDims().drop_back(), true) ||
      (slice.mask && slice.mask.getType() != type.clone(rewriter.getI1Type())))
    return false;

  ImplicitLocOpBuilder builder(op->getLoc(), rewriter);
  slice.type = type;
  for (int64_t remaining = isOneElement ? 0 : rank; remaining > 0; --remaining)
    slice.axes.push_back({static_cast<unsigned>(
        baseType.getRank() - (slice.offsets ? 1 : remaining))});
  if (slice.offsets)
    slice.offsets = createSignlessOffsets(builder, slice.offsets);
  if (op->getNumResults() != 0) {
    rewriter.replaceOp(op, loadSlice(builder, slice, data));
    return true;
  }
  storeSlice(builder, slice, data);
  rewriter.eraseOp(op);
  return true;
}

bool gpusafe::splitVectorAccess(Operation *op, RewriterBase &rewriter) {
  using namespace vector;
  auto split = [&]<typename OpT>(OpT access) {
    auto base = dyn_cast<TypedValue<MemRefType>>(Value(access.getBase()));
    if (!base)
      return false;
    MemorySlice slice = {base, {}, {}, {}};
    if constexpr (llvm::is_one_of<OpT, GatherOp, ScatterOp>::value) {
      slice.indices = llvm::to_vector(access.getOffsets());
      slice.offsets = access.getIndices();
    } else {
      slice.indices = llvm::to_vector(access.getIndices());
    }
    if constexpr (requires { access.getMask(); })
      slice.mask = access.getMask();
    else
      slice.isNontemporal = access.getNontemporal();
    slice.isCompressed = isa<ExpandLoadOp, CompressStoreOp>(op);
    Value data;
    if constexpr (requires { access.getValueToStore(); })
      data = access.getValueToStore();
    else if constexpr (requires { access.getPassThru(); })
      data = access.getPassThru();
    return splitAccess(op, access.getVectorType(), slice, data, rewriter);
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case<LoadOp, StoreOp, MaskedLoadOp, MaskedStoreOp, GatherOp, ScatterOp,
            ExpandLoadOp, CompressStoreOp>(split)
      .Default(false);
}

// WORKAROUND(vector-preferred-alignment, unreported): An access claims the
// preferred alignment of its element, which on AArch64 is 4 for i8 and i16.
template <typename OpT>
static LogicalResult setElementAlignment(OpT op, PatternRewriter &rewriter) {
  Type elementType = cast<ShapedType>(op.getBase().getType()).getElementType();
  if (op.getAlignment() || !elementType.isIntOrFloat() ||
      elementType.getIntOrFloatBitWidth() > 16)
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.setAlignment(llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8));
  });
  return success();
}

void gpusafe::populateElementAlignmentPatterns(RewritePatternSet &patterns) {
  patterns.add(setElementAlignment<vector::LoadOp>);
  patterns.add(setElementAlignment<vector::StoreOp>);
  patterns.add(setElementAlignment<vector::MaskedLoadOp>);
  patterns.add(setElementAlignment<vector::MaskedStoreOp>);
  patterns.add(setElementAlignment<vector::GatherOp>);
  patterns.add(setElementAlignment<vector::ScatterOp>);
}
