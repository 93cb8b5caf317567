//===- VectorAccesses.cpp - Loads and stores of vectors -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An access of the vector dialect is decoded as one access for each row if its
// rows are contiguous and unmasked. Otherwise it is decoded as one predicated
// access for each memref element that it may access.

#include "VectorAccesses.h"
#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "Unsupported.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Emits a load if `isLoad` is set, and otherwise a store of `value`, with
/// `layout` and under `condition`. Returns the loaded value, or `value` where
/// nothing is loaded.
static Regs emitPredicatedLayoutAccess(Decoder &decoder, Reg condition,
                                       function_ref<Reg()> getAddress,
                                       ArrayRef<Reg> value,
                                       const TypeLayout &layout, bool isLoad,
                                       AccessOptions options) {
  auto access = [&] {
    if (isLoad)
      return decoder.emitLoad(getAddress(), layout, options);
    decoder.emitStore(getAddress(), value, layout, options);
    return Regs(value);
  };
  return decoder.emitIf(condition, access, value);
}

Reg interpreter::emitPredicatedAccess(Decoder &decoder, Reg condition,
                                      function_ref<Reg()> getAddress, Reg value,
                                      bool isLoad) {
  return emitPredicatedLayoutAccess(decoder, condition, getAddress, value,
                                    TypeLayout::forScalar(value.type), isLoad,
                                    {.alignment = 1})
      .front();
}

namespace {
struct VectorAccess {
  Value memref;
  Regs indices;
  VectorType type;
  /// The stored values, or the pass-through values of a load. They are repeated
  /// to fill the vector.
  Regs values;
  /// Each of these may be null.
  Value mask = nullptr;
  Value outerMask = nullptr;
  Value passthru = nullptr;
  /// The index vector of a gather or a scatter.
  Value offsets = nullptr;
  VectorTransferOpInterface transfer = nullptr;
  bool isCompressed = false;
};
} // namespace

/// Returns the row-major mask index of the element at `position`. A mask has
/// the memref dimensions that `map` uses, in the memref's order.
static int64_t getMaskIndex(AffineMap map, ArrayRef<int64_t> shape,
                            ArrayRef<int64_t> position) {
  int64_t index = 0;
  for (unsigned dimension : llvm::seq(map.getNumDims()))
    if (std::optional<unsigned> axis = map.getResultPosition(
            getAffineDimExpr(dimension, map.getContext())))
      index = index * shape[*axis] + position[*axis];
  return index;
}

/// Returns whether each row of `access` is a run of whole-byte scalars in
/// memory that is accessed unconditionally.
static bool hasContiguousRows(Decoder &decoder, const VectorAccess &access,
                              MemRefType type) {
  VectorTransferOpInterface transfer = access.transfer;
  if (access.mask || access.outerMask || !access.type.getRank() ||
      !type.getElementType().isIntOrIndexOrFloat() ||
      !type.isLastDimUnitStride() ||
      (transfer && (transfer.hasOutOfBoundsDim() ||
                    !transfer.getPermutationMap().isMinorIdentity())))
    return false;
  const TypeLayout &element = decoder.getLayout(type.getElementType());
  return element.scalars.size() == 1 &&
         element.scalars.front().bits == 8 * element.size;
}

static bool decodeAccessByRow(Decoder &decoder, const VectorAccess &access) {
  ArrayRef<int64_t> rowCounts = access.type.getShape().drop_back();
  int64_t length = access.type.getShape().back();
  TypeLayout layout = getVectorLayout(
      decoder.getScalarType(access.type.getElementType()), length);
  Coordinates strides = computeStrides(rowCounts);
  Regs results;
  for (int64_t row : llvm::seq(access.type.getNumElements() / length)) {
    Regs indices = access.indices;
    size_t firstAxis = indices.size() - access.type.getRank();
    for (auto [axis, distance] : llvm::enumerate(delinearize(row, strides)))
      indices[firstAxis + axis] =
          decoder.emitPrimitive("add", indices[firstAxis + axis], distance);
    // Only a transfer op must stay within each dimension.
    Reg address = emitElementAddress(decoder, access.memref, indices,
                                     access.transfer ? ~0U : 0);
    if (access.transfer) {
      indices.back() = decoder.emitPrimitive("add", indices.back(), length - 1);
      address = decoder.emitPointerAdd(
          emitElementAddress(decoder, access.memref, indices),
          decoder.getIndexConstant(1 - length), layout.size / length);
    }
    AccessOptions options = {.alignment =
                                 row ? 0 : getStatedAlignment(decoder)};
    if (decoder.op->getNumResults())
      results.append(decoder.emitLoad(address, layout, options));
    else
      decoder.emitStore(address,
                        ArrayRef(access.values).slice(row * length, length),
                        layout, options);
  }
  return decoder.bindResults(results);
}

static bool decodeAccessByElement(Decoder &decoder,
                                  const VectorAccess &access) {
  auto reportTypes = [&] {
    return reportUnsupportedTypes(decoder, access.memref.getType(),
                                  access.type);
  };
  auto memrefType = dyn_cast<MemRefType>(access.memref.getType());
  if (!memrefType || getElementTypeOrSelf(memrefType.getElementType()) !=
                         access.type.getElementType())
    return reportTypes();
  // The last dimensions of the vector may be those of the memref's element.
  ArrayRef<int64_t> shape = access.type.getShape();
  if (auto element = dyn_cast<VectorType>(memrefType.getElementType())) {
    if (shape.take_back(element.getRank()) != element.getShape() ||
        access.outerMask)
      return reportTypes();
    shape = shape.drop_back(element.getRank());
  }
  size_t memrefRank = access.indices.size();
  if (!access.transfer && memrefRank < (access.offsets ? 1 : shape.size()))
    return reportTypes();
  if (!access.transfer && access.mask && getShape(access.mask) != shape)
    return reportTypes();
  if (hasContiguousRows(decoder, access, memrefType))
    return decodeAccessByRow(decoder, access);
  // The dimensions of a gather's mask are those of its vector.
  VectorTransferOpInterface transfer = access.transfer;
  AffineMap map = transfer ? transfer.getPermutationMap()
                           : AffineMap::getMinorIdentityMap(
                                 access.offsets ? shape.size() : memrefRank,
                                 shape.size(), memrefType.getContext());

  auto getOptional = [&](Value value) {
    return value ? decoder.getRegisters(value) : Regs();
  };
  Regs mask = getOptional(access.mask);
  Regs outerMask = getOptional(access.outerMask);
  Regs passthru = getOptional(access.passthru);
  Regs offsets = getOptional(access.offsets);
  MemRefRegisters view(decoder.getRegisters(access.memref));
  const TypeLayout &layout =
      decoder.getValueLayout(memrefType.getElementType());
  size_t width = layout.scalars.size();
  Coordinates strides = computeStrides(shape);
  uint32_t alignment = getStatedAlignment(decoder);
  Regs results;
  // The number of enabled lanes so far in the current row of a compressed
  // access.
  Reg enabledCount = decoder.getIndexConstant(0);
  for (int64_t element : llvm::seq(computeProduct(shape))) {
    Coordinates position = delinearize(element, strides);
    int64_t maskIndex = getMaskIndex(map, shape, position);
    Reg isEnabled = mask.empty() ? decoder.getConstant(i1, 1) : mask[maskIndex];
    auto addCondition = [&](Reg condition) {
      isEnabled = decoder.emitPrimitive("and", {isEnabled, condition});
    };
    if (!outerMask.empty())
      addCondition(outerMask[maskIndex]);

    Regs indices = access.indices;
    if (access.offsets) {
      bool isSigned = !getElementTypeOrSelf(access.offsets).isUnsignedInteger();
      Reg offset = decoder.emitResize(offsets[element], i64, isSigned);
      indices.back() = decoder.emitPrimitive("add", {indices.back(), offset});
    }
    for (size_t axis = 0; axis < shape.size() && !access.offsets; ++axis) {
      auto dimension = dyn_cast<AffineDimExpr>(map.getResult(axis));
      if (!dimension)
        continue;
      Reg distance = decoder.getIndexConstant(position[axis]);
      if (access.isCompressed && axis + 1 == shape.size()) {
        distance = position[axis] == 0 ? distance : enabledCount;
        enabledCount =
            decoder.emitPrimitive("add", {distance, isEnabled.as(i64)});
      }
      Reg &index = indices[dimension.getPosition()];
      index = decoder.emitPrimitive("add", {index, distance});
      if (transfer && !transfer.isDimInBounds(axis))
        addCondition(decoder.emitPrimitive(
            "ult", {index, view.sizes[dimension.getPosition()]}));
    }

    auto getAddress = [&] {
      // Only a transfer op must stay within each dimension.
      Reg address = emitElementAddress(decoder, access.memref, indices,
                                       transfer ? ~0U : 0);
      // The alignment of a gather or a scatter applies to each element.
      if (alignment)
        emitAlignmentCheck(
            decoder,
            access.offsets
                ? address
                : emitElementAddress(decoder, access.memref, access.indices, 0),
            alignment);
      return address;
    };
    ArrayRef<Reg> value =
        ArrayRef(access.values)
            .slice(element * width % access.values.size(), width);
    results.append(emitPredicatedLayoutAccess(
        decoder, isEnabled, getAddress, value, layout,
        decoder.op->getNumResults() != 0, {.alignment = alignment != 0}));
    if (!passthru.empty())
      results.back() = decoder.emitSelect(outerMask[maskIndex], results.back(),
                                          passthru[element]);
  }
  return decoder.bindResults(results);
}

bool interpreter::decodeUnmaskedVectorAccess(Decoder &decoder, Value memref,
                                             ArrayRef<Reg> indices,
                                             Value stored) {
  auto type = cast<VectorType>(stored ? stored.getType()
                                      : decoder.op->getResult(0).getType());
  if (cast<MemRefType>(memref.getType()).getElementType() != type)
    return decodeAccessByElement(decoder,
                                 {memref, Regs(indices), type,
                                  stored ? decoder.getRegisters(stored)
                                         : decoder.getConstant(type, {})});
  Reg address = emitElementAddress(decoder, memref, indices);
  AccessOptions options = {.alignment = getStatedAlignment(decoder)};
  if (!stored)
    return decoder.bindResults(
        decoder.emitLoad(address, decoder.getLayout(type), options));
  decoder.emitStore(address, decoder.getRegisters(stored),
                    decoder.getLayout(type), options);
  return true;
}

bool interpreter::decodeVectorAccess(Decoder &decoder, Value outerMask,
                                     Value passthru) {
  using namespace vector;
  auto decodeMasked = [&]<typename OpT>(OpT op, Value values) {
    VectorAccess access = {op.getBase(),
                           {},
                           op.getVectorType(),
                           decoder.getRegisters(values),
                           op.getMask(),
                           outerMask,
                           passthru};
    if constexpr (llvm::is_one_of<OpT, GatherOp, ScatterOp>::value) {
      access.indices = decoder.getRegisters(op.getOffsets());
      access.offsets = op.getIndices();
    } else {
      access.indices = decoder.getRegisters(op.getIndices());
    }
    access.transfer = dyn_cast<VectorTransferOpInterface>(*op);
    access.isCompressed = isa<ExpandLoadOp, CompressStoreOp>(*op);
    if (access.values.empty())
      return reportUnsupportedType(decoder, values.getType());
    return decodeAccessByElement(decoder, access);
  };
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](LoadOp op) {
        return decodeUnmaskedVectorAccess(
            decoder, op.getBase(), decoder.getRegisters(op.getIndices()));
      })
      .Case([&](StoreOp op) {
        return decodeUnmaskedVectorAccess(decoder, op.getBase(),
                                          decoder.getRegisters(op.getIndices()),
                                          op.getValueToStore());
      })
      .Case<MaskedLoadOp, ExpandLoadOp, GatherOp>(
          [&](auto op) { return decodeMasked(op, op.getPassThru()); })
      .Case<MaskedStoreOp, CompressStoreOp, ScatterOp, TransferWriteOp>(
          [&](auto op) { return decodeMasked(op, op.getValueToStore()); })
      .Case(
          [&](TransferReadOp op) { return decodeMasked(op, op.getPadding()); })
      .Default(false);
}

OptionalRegs interpreter::decodeCompressedAccess(Decoder &decoder,
                                                 const IntrinsicCall &call) {
  if (!call.matches("masked.expandload", "masked.compressstore"))
    return std::nullopt;
  // The operands are (address, mask, passthru) or (value, address, mask).
  bool isLoad = !call.resultTypes.empty();
  Reg address = call[isLoad ? 0 : 1];
  Regs results;
  for (auto [isEnabled, value] : llvm::zip_equal(
           call.arguments[isLoad ? 1 : 2], call.arguments[isLoad ? 2 : 0])) {
    results.push_back(emitPredicatedAccess(
        decoder, isEnabled, [&] { return address; }, value, isLoad));
    address = decoder.emitPointerAdd(address, isEnabled.as(i64),
                                     llvm::PowerOf2Ceil(value.type.getBytes()));
  }
  return results;
}

/// Calls `visit` for each packed row of `layout` and each unpacked scalar. It
/// receives the index of the first scalar, the scalars, and their memory
/// layout.
static void forEachStoredPart(
    const TypeLayout &layout,
    function_ref<void(size_t, ArrayRef<ScalarType>, const TypeLayout &)>
        visit) {
  ArrayRef<TypeLayout::PackedRow> rows = layout.packedRows;
  for (size_t first = 0; first < layout.scalars.size();) {
    bool isPacked = !rows.empty() && rows.front().first == first;
    ArrayRef<ScalarType> scalars =
        ArrayRef(layout.scalars)
            .slice(first, isPacked ? rows.consume_front().count : 1);
    uint64_t bitCount = 0;
    for (ScalarType scalar : scalars)
      bitCount += scalar.bits;
    TypeLayout stored;
    if (isPacked)
      stored.scalars.assign(llvm::divideCeil(bitCount, 8),
                            ScalarType::getInteger(8));
    else
      stored.scalars.assign(1, scalars.front());
    for (size_t byte : llvm::seq(stored.scalars.size()))
      stored.offsets.push_back(layout.offsets[first] + byte);
    visit(first, scalars, stored);
    first += scalars.size();
  }
}

Regs interpreter::emitPackedLoad(Decoder &decoder, Reg address,
                                 const TypeLayout &layout) {
  Regs results;
  forEachStoredPart(layout, [&](size_t, ArrayRef<ScalarType> scalars,
                                const TypeLayout &stored) {
    results.append(
        decoder.emitBitcast(decoder.emitLoad(address, stored), scalars));
  });
  return results;
}

void interpreter::emitPackedStore(Decoder &decoder, Reg address,
                                  ArrayRef<Reg> value,
                                  const TypeLayout &layout) {
  forEachStoredPart(layout, [&](size_t first, ArrayRef<ScalarType> scalars,
                                const TypeLayout &stored) {
    Regs bytes =
        decoder.emitBitcast(value.slice(first, scalars.size()), stored.scalars);
    decoder.emitStore(address, bytes, stored);
  });
}
