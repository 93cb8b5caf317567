//===- Vector.cpp - Decodes the vector dialect ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A vector is decoded to one register for each element, in row-major order.

#include "Elementwise.h"
#include "GpuSafe/Models/Reductions.h"
#include "MemoryAccesses.h"
#include "Rounding.h"
#include "Unsupported.h"
#include "VectorAccesses.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Decodes an op whose result element at each position is the element of
/// `source` at `getSourcePosition(position)`.
static bool
decodePermutation(Decoder &decoder, Value source,
                  function_ref<Coordinates(Coordinates)> getSourcePosition) {
  Regs regs = decoder.getRegisters(source);
  Coordinates strides = computeStrides(getShape(source));
  size_t width = regs.size() / computeProduct(getShape(source));
  // The last coordinate selects one of the registers of an element.
  Coordinates shape(getShape(decoder.op->getResult(0)));
  shape.push_back(width);
  return decoder.bindResults(
      generateElements(shape, [&](Coordinates position, int64_t) {
        int64_t word = position.pop_back_val();
        return regs[linearize(getSourcePosition(std::move(position)), strides) *
                        width +
                    word];
      }));
}

/// Emits the linear index of the subvector of `vector` at `position`, or -1 if
/// `position` is out of range.
static Reg emitSliceIndex(Decoder &decoder, Value vector,
                          ArrayRef<OpFoldResult> position) {
  Reg flat = decoder.getIndexConstant(0),
      isInBounds = decoder.getConstant(i1, 1);
  for (auto [index, size] :
       llvm::zip(getIndexRegisters(decoder, position), getShape(vector))) {
    flat = decoder.emitPrimitive("madd",
                                 {flat, decoder.getIndexConstant(size), index});
    isInBounds = decoder.emitPrimitive(
        "and", {isInBounds, decoder.emitPrimitive("ult", index, size)});
  }
  return decoder.emitSelect(isInBounds, flat, decoder.getIndexConstant(-1));
}

static bool decodeInsertSlice(Decoder &decoder,
                              vector::InsertStridedSliceOp op) {
  Regs destination = decoder.getRegisters(op.getDest()),
       slice = decoder.getRegisters(op.getValueToStore());
  Coordinates strides = computeStrides(getShape(op.getDest()));
  int64_t start = linearize(getI64SubArray(op.getOffsets()), strides);
  generateElements(
      getShape(op.getValueToStore()),
      [&](const Coordinates &position, int64_t i) {
        destination[start + linearize(position, ArrayRef(strides).take_back(
                                                    position.size()))] =
            slice[i];
        return slice[i];
      });
  return decoder.bindResults(destination);
}

static bool decodeCreateMask(Decoder &decoder, ArrayRef<Reg> bounds) {
  return decoder.bindResults(generateElements(
      getShape(decoder.op->getResult(0)), [&](Coordinates position, int64_t) {
        position.resize(bounds.size());
        Reg isEnabled = decoder.getConstant(i1, 1);
        for (auto [bound, index] : llvm::zip_equal(bounds, position))
          isEnabled = decoder.emitPrimitive(
              "and", {isEnabled, decoder.emitPrimitive("sgt", bound, index)});
        return isEnabled;
      }));
}

static StringRef getVectorCombiner(vector::CombiningKind kind, Type type) {
  return getPrimitiveName(stringifyEnum(kind),
                          isa<FloatType>(getElementTypeOrSelf(type)));
}

/// Returns the elements of `mask`, or `count` true values if `mask` is null.
static Regs getMaskLanes(Decoder &decoder, Value mask, size_t count) {
  return mask ? decoder.getRegisters(mask)
              : Regs(count, decoder.getConstant(i1, 1));
}

namespace {
/// A reduction that starts from its first enabled element.
struct PartialReduction {
  /// Combines `element` into the reduction where `isEnabled` holds.
  void add(Decoder &decoder, StringRef combiner, Reg element, Reg isEnabled) {
    Reg combined = decoder.getConstantBits(hasValue) == 0
                       ? element
                       : decoder.emitPrimitive(combiner, {value, element});
    value = decoder.emitSelect(
        isEnabled, decoder.emitSelect(hasValue, combined, element), value);
    hasValue =
        decoder.emitSelect(isEnabled, decoder.getConstant(i1, 1), hasValue);
  }

  Reg value;
  Reg hasValue;
};
} // namespace

/// Binds the results of a reduction by `kind`, whose order is unspecified.
static bool bindUnorderedReduction(Decoder &decoder, vector::CombiningKind kind,
                                   Regs results) {
  if (kind == vector::CombiningKind::ADD || kind == vector::CombiningKind::MUL)
    for (Reg &result : results)
      result = emitUnspecifiedRounding(decoder, result);
  return decoder.bindResults(results);
}

static bool decodeMultiReduction(Decoder &decoder,
                                 vector::MultiDimReductionOp op, Value mask) {
  ArrayRef<int64_t> shape = getShape(op.getSource());
  Regs sums = decoder.getRegisters(op.getAcc()),
       source = decoder.getRegisters(op.getSource());
  // Upstream defines the result as the source, regardless of the accumulator.
  if (op.getReductionDims().empty())
    return decoder.bindResults(source);
  Regs masks = getMaskLanes(decoder, mask, source.size());
  Coordinates strides = computeStrides(getShape(op.getAcc()));
  generateElements(shape, [&](const Coordinates &position, int64_t i) {
    Coordinates kept;
    for (auto [axis, index] : llvm::enumerate(position))
      if (!llvm::is_contained(op.getReductionDims(), int64_t(axis)))
        kept.push_back(index);
    Reg &sum = sums[linearize(kept, strides)];
    Reg combined = decoder.emitPrimitive(
        getVectorCombiner(op.getKind(), op.getType()), {sum, source[i]});
    sum = decoder.emitSelect(masks[i], combined, sum);
    return sum;
  });
  return bindUnorderedReduction(decoder, op.getKind(), sums);
}

static bool decodeReduction(Decoder &decoder, vector::ReductionOp op,
                            Value mask) {
  Regs elements = decoder.getRegisters(op.getVector());
  PartialReduction sum = {elements.front(),
                          decoder.getConstant(i1, bool(op.getAcc()))};
  if (op.getAcc()) {
    sum.value = decoder.getScalarRegister(op.getAcc());
  } else if (mask) {
    // The identity is the result if all lanes are masked off.
    Type type = op.getType().isIndex() ? IntegerType::get(op.getContext(), 64)
                                       : op.getType();
    TypedAttr identity = Combiner::fromReductionOp(op)->getIdentity(type);
    if (!identity)
      return reportUnsupportedAttribute(decoder, op.getKindAttrName());
    sum.value = decoder.getConstant(type, identity).front();
  }
  for (auto [element, isEnabled] :
       llvm::zip_equal(elements, getMaskLanes(decoder, mask, elements.size())))
    sum.add(decoder, getVectorCombiner(op.getKind(), op.getType()), element,
            isEnabled);
  return decoder.bindResults(sum.value);
}

/// Decodes `op`. An inclusive scan ignores the initial value. The second result
/// is the last slice of the first result.
static bool decodeScan(Decoder &decoder, vector::ScanOp op) {
  ArrayRef<int64_t> shape = getShape(op.getSource());
  uint64_t axis = op.getReductionDim();
  if (axis >= shape.size())
    return reportUnsupportedAttribute(decoder, op.getReductionDimAttrName());
  Regs source = decoder.getRegisters(op.getSource());
  Regs sums = decoder.getRegisters(op.getInitialValue());
  int64_t stride = computeStrides(shape)[axis];
  Coordinates sumStrides = computeStrides(getShape(op.getInitialValue()));
  StringRef combiner = getVectorCombiner(op.getKind(), op.getSourceType());
  Regs results = generateElements(shape, [&](Coordinates position, int64_t i) {
    bool isFirst = position[axis] == 0;
    position.erase(position.begin() + axis);
    Reg &sum = sums[linearize(position, sumStrides)];
    if (isFirst) {
      if (op.getInclusive())
        sum = source[i];
      return sum;
    }
    Reg element = source[op.getInclusive() ? i : i - stride];
    sum = decoder.emitPrimitive(combiner, {sum, element});
    return sum;
  });
  results.append(sums);
  return decoder.bindResults(results);
}

/// Multiplies `left` and `right` after extending them to `type`.
static Reg emitExtendedProduct(Decoder &decoder, ScalarType type, Reg left,
                               Reg right) {
  bool isFloat = type.kind == ScalarType::Float;
  for (Reg *factor : {&left, &right})
    if (factor->type != type)
      *factor = decoder.emitPrimitive(isFloat ? "fconvert" : "sext", *factor,
                                      {}, type);
  return decoder.emitPrimitive(isFloat ? "fmul" : "mul", {left, right});
}

/// Decodes `op`. The rounded products are reduced first, and the accumulator is
/// combined last.
static bool decodeContraction(Decoder &decoder, vector::ContractionOp op,
                              Value mask) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  Regs lhs = decoder.getRegisters(op.getLhs()),
       rhs = decoder.getRegisters(op.getRhs());
  Regs accumulators = decoder.getRegisters(op.getAcc());
  ScalarType type = accumulators.front().type;
  if (lhs.front().type.kind != type.kind)
    return reportUnsupportedTypes(decoder, op.getLhsType(), op.getAccType());
  ArrayRef<int64_t> bounds =
      cast<VectorType>(op.getExpectedMaskType()).getShape();
  Regs masks = getMaskLanes(decoder, mask, computeProduct(bounds));
  StringRef combiner = getVectorCombiner(op.getKind(), op.getAccType());
  SmallVector<PartialReduction> sums;
  for (Reg accumulator : accumulators)
    sums.push_back({accumulator, decoder.getConstant(i1, 0)});
  generateElements(bounds, [&](const Coordinates &position, int64_t i) {
    auto getIndex = [&](unsigned operand) {
      return linearize(applyPermutationMap<int64_t>(maps[operand], position),
                       computeStrides(getShape(op->getOperand(operand))));
    };
    Reg product =
        emitExtendedProduct(decoder, type, lhs[getIndex(0)], rhs[getIndex(1)]);
    sums[getIndex(2)].add(decoder, combiner, product, masks[i]);
    return product;
  });
  for (auto [accumulator, sum] : llvm::zip_equal(accumulators, sums))
    accumulator = decoder.emitSelect(
        sum.hasValue, decoder.emitPrimitive(combiner, {sum.value, accumulator}),
        accumulator);
  return bindUnorderedReduction(decoder, op.getKind(), accumulators);
}

/// Decodes `op`. A float product and its addition are fused.
static bool decodeOuterProduct(Decoder &decoder, vector::OuterProductOp op,
                               Value mask) {
  Regs results, sums = op.getAcc() ? decoder.getRegisters(op.getAcc()) : Regs();
  Regs masks = getMaskLanes(decoder, mask, sums.size());
  for (Reg left : decoder.getRegisters(op.getLhs())) {
    for (Reg right : decoder.getRegisters(op.getRhs())) {
      if (sums.empty()) {
        results.push_back(emitExtendedProduct(decoder, left.type, left, right));
        continue;
      }
      Reg sum = sums[results.size()];
      bool isFused = sum.type.kind == ScalarType::Float &&
                     op.getKind() == vector::CombiningKind::ADD;
      Reg combined =
          isFused
              ? decoder.emitPrimitive("fma", {left, right, sum})
              : decoder.emitPrimitive(
                    getVectorCombiner(op.getKind(), op.getType()),
                    {sum, emitExtendedProduct(decoder, sum.type, left, right)});
      results.push_back(
          decoder.emitSelect(masks[results.size()], combined, sum));
    }
  }
  return decoder.bindResults(results);
}

/// Decodes the current op if it is maskable or accesses memory. `mask` and
/// `passthru` may be null.
static bool decodeMaskable(Decoder &decoder, Value mask, Value passthru) {
  using namespace vector;
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](ReductionOp op) { return decodeReduction(decoder, op, mask); })
      .Case([&](ContractionOp op) {
        return decodeContraction(decoder, op, mask);
      })
      .Case([&](OuterProductOp op) {
        return decodeOuterProduct(decoder, op, mask);
      })
      .Case([&](MultiDimReductionOp op) {
        return decodeMultiReduction(decoder, op, mask);
      })
      .Default([&](Operation *) {
        return decodeVectorAccess(decoder, mask, passthru);
      });
}

static bool decodeEmptyMask(Decoder &decoder, vector::MaskOp op) {
  Regs results = decoder.getRegisters(op.getMaskBlock()->front().getOperands());
  if (!op.getPassthru())
    return decoder.bindResults(results);
  Regs mask = decoder.getRegisters(op.getMask());
  Regs passthru = decoder.getRegisters(op.getPassthru());
  if (mask.size() != results.size() || mask.size() != passthru.size())
    return reportUnsupportedTypes(decoder, op.getMask().getType(),
                                  op.getPassthru().getType());
  for (auto [result, isEnabled, other] :
       llvm::zip_equal(results, mask, passthru))
    result = decoder.emitSelect(isEnabled, result, other);
  return decoder.bindResults(results);
}

static bool decodeMasked(Decoder &decoder, vector::MaskOp op) {
  Operation *inner = op.getMaskableOp();
  if (!inner)
    return decodeEmptyMask(decoder, op);
  llvm::SaveAndRestore current(decoder.op, inner);
  for (Type type : inner->getOperandTypes())
    if (isWideInteger(type))
      return reportUnsupportedType(decoder, type);
  if (!decodeMaskable(decoder, op.getMask(), op.getPassthru()))
    return decoder.reportUnsupported("'" + getDisplayName(inner) +
                                     "' in a 'vector.mask'");
  decoder.bindValues(op.getResults(),
                     decoder.getRegisters(inner->getResults()));
  return true;
}

/// Decodes `op` as a view of the same bytes. Only memref.load and memref.store
/// can access it if its type pads or packs the elements of the source.
static bool decodeTypeCast(Decoder &decoder, vector::TypeCastOp op) {
  auto getByteCount = [&](MemRefType type) {
    const TypeLayout &layout = decoder.getLayout(type.getElementType());
    return std::pair(type.getNumElements() * layout.size,
                     layout.packedRows.empty());
  };
  bool isRedirected =
      !isa<VectorType>(op.getMemRefType().getElementType()) &&
      llvm::all_of(op->getUsers(), [&](Operation *user) {
        auto store = dyn_cast<memref::StoreOp>(user);
        return store ? store.getValue() != op.getResult()
                     : isa<memref::LoadOp, memref::DeallocOp>(user);
      });
  if (!isRedirected &&
      getByteCount(op.getMemRefType()) != getByteCount(op.getType()))
    return reportUnsupportedTypes(decoder, op.getMemRefType(), op.getType());
  MemRefRegisters source(decoder.getRegisters(op.getMemref()));
  return decoder.bindResults(createMemRef(decoder, op.getType(), source.base));
}

static bool decodeVectorPrint(Decoder &decoder, vector::PrintOp op) {
  std::string text;
  for (char c : op.getStringLiteral() ? op.getStringLiteralAttr().strref() : "")
    text.append(c == '%' ? 2 : 1, c);
  Regs regs = op.getSource() ? decoder.getRegisters(op.getSource()) : Regs();
  if (!regs.empty()) {
    Type elementType = getElementTypeOrSelf(op.getSource());
    bool isUnsigned = regs[0].type == i1 || elementType.isIndex() ||
                      elementType.isUnsignedInteger();
    text = regs[0].type.kind == ScalarType::Float ? "%g"
           : isUnsigned                           ? "%lu"
                                                  : "%ld";
    Coordinates shape(getShape(op.getSource()));
    if (shape.empty() && elementType != op.getSource().getType())
      shape.push_back(1);
    for (int64_t size : llvm::reverse(shape))
      text = "( " + llvm::join(SmallVector<StringRef>(size, text), ", ") + " )";
    for (Reg &reg : regs)
      if (reg.type.kind != ScalarType::Float)
        reg = decoder.emitResize(reg, i64, !isUnsigned);
  }
  using enum vector::PrintPunctuation;
  vector::PrintPunctuation end =
      op.getStringLiteral() ? NoPunctuation : op.getPunctuation();
  text += end == NewLine ? "\n"
          : end == Comma ? ", "
          : end == Open  ? "( "
          : end == Close ? " )"
                         : "";
  emitPrintf(decoder, text, {}, regs);
  return true;
}

bool interpreter::decodeVector(Decoder &decoder) {
  using namespace vector;
  // Only these ops handle elements that occupy several registers.
  for (Type type : decoder.op->getOperandTypes())
    if (isWideInteger(type) &&
        !isa<ShapeCastOp, FromElementsOp, ToElementsOp, ExtractOp, InsertOp,
             ShuffleOp, BroadcastOp, TransposeOp, ExtractStridedSliceOp, LoadOp,
             StoreOp, TransferReadOp, TransferWriteOp>(decoder.op))
      return reportUnsupportedType(decoder, type);
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case<ShapeCastOp, FromElementsOp, ToElementsOp>([&](auto op) {
        return decoder.bindResults(decoder.getRegisters(op->getOperands()));
      })
      .Case([&](ExtractOp op) {
        return decoder.bindResults(emitExtractElement(
            decoder, decoder.getRegisters(op.getSource()),
            decoder.getLayout(op.getType()).scalars.size(),
            emitSliceIndex(decoder, op.getSource(), op.getMixedPosition())));
      })
      .Case([&](InsertOp op) {
        return decoder.bindResults(emitInsertElement(
            decoder, decoder.getRegisters(op.getDest()),
            decoder.getRegisters(op.getValueToStore()),
            emitSliceIndex(decoder, op.getDest(), op.getMixedPosition())));
      })
      .Case([&](ShuffleOp op) {
        return decodeVectorShuffle(decoder, op.getMask());
      })
      .Case([&](BroadcastOp op) {
        ArrayRef<int64_t> shape = getShape(op.getSource());
        return decodePermutation(
            decoder, op.getSource(), [&](Coordinates position) {
              position.erase(position.begin(), position.end() - shape.size());
              for (auto [index, size] : llvm::zip_equal(position, shape))
                index %= size;
              return position;
            });
      })
      .Case([&](TransposeOp op) {
        return decodePermutation(
            decoder, op.getVector(), [&](const Coordinates &position) {
              return applyPermutation(
                  position, invertPermutationVector(op.getPermutation()));
            });
      })
      .Case([&](ExtractStridedSliceOp op) {
        return decodePermutation(
            decoder, op.getSource(), [&](Coordinates position) {
              for (auto [index, offset] :
                   llvm::zip(position, getI64SubArray(op.getOffsets())))
                index += offset;
              return position;
            });
      })
      .Case([&](InsertStridedSliceOp op) {
        return decodeInsertSlice(decoder, op);
      })
      .Case([&](InterleaveOp op) {
        Regs regs;
        for (auto [left, right] :
             llvm::zip_equal(decoder.getRegisters(op.getLhs()),
                             decoder.getRegisters(op.getRhs())))
          regs.append({left, right});
        return decoder.bindResults(regs);
      })
      .Case([&](DeinterleaveOp op) {
        Regs halves[2];
        for (auto [i, reg] :
             llvm::enumerate(decoder.getRegisters(op.getSource())))
          halves[i % 2].push_back(reg);
        halves[0].append(halves[1]);
        return decoder.bindResults(halves[0]);
      })
      .Case([&](StepOp op) {
        return decoder.bindResults(
            generateElements(getShape(op), [&](const Coordinates &, int64_t i) {
              return decoder.getIndexConstant(i);
            }));
      })
      .Case([&](CreateMaskOp op) {
        return decodeCreateMask(decoder,
                                decoder.getRegisters(op.getOperands()));
      })
      .Case([&](ConstantMaskOp op) {
        Regs bounds;
        for (int64_t size : op.getMaskDimSizes())
          bounds.push_back(decoder.getIndexConstant(size));
        return decodeCreateMask(decoder, bounds);
      })
      .Case([&](MaskOp op) { return decodeMasked(decoder, op); })
      .Case([&](PrintOp op) { return decodeVectorPrint(decoder, op); })
      .Case([&](ScanOp op) { return decodeScan(decoder, op); })
      .Case([&](TypeCastOp op) { return decodeTypeCast(decoder, op); })
      .Default([&](Operation *) { return decodeMaskable(decoder, {}, {}); });
}
