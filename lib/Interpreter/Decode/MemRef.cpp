//===- MemRef.cpp - Decodes the memref dialect ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A memref is decoded to the registers of its descriptor, so a view op only
// computes a new offset, sizes and strides.

#include "Elementwise.h"
#include "MemRefValue.h"
#include "MemoryAccesses.h"
#include "Unsupported.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Regs interpreter::getIndexRegisters(Decoder &decoder,
                                    ArrayRef<OpFoldResult> mixed) {
  Regs regs;
  for (OpFoldResult index : mixed)
    regs.push_back(
        isa<Value>(index)
            ? decoder.getScalarRegister(cast<Value>(index))
            : decoder.getIndexConstant(
                  cast<IntegerAttr>(cast<Attribute>(index)).getInt()));
  return regs;
}

/// Returns the unit dimensions that `op` drops. Upstream infers them from the
/// strides alone, so its answer is used only if it yields the result shape.
static llvm::SmallBitVector findDroppedDimensions(memref::SubViewOp op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  llvm::SmallBitVector byStrides = op.getDroppedDims();
  llvm::SmallBitVector bySizes(byStrides.size(), true);
  SmallVector<int64_t> keptSizes;
  ArrayRef<int64_t> unmatched = shape;
  for (auto [dimension, size] : llvm::enumerate(op.getStaticSizes())) {
    if (!byStrides[dimension])
      keptSizes.push_back(size);
    if (!unmatched.empty() && unmatched.front() == size) {
      unmatched.consume_front();
      bySizes.reset(dimension);
    }
  }
  return shape == ArrayRef(keptSizes) ? byStrides : bySizes;
}

static bool decodeSubView(Decoder &decoder, memref::SubViewOp op) {
  MemRefRegisters source(decoder.getRegisters(op.getSource()));
  MemRefRegisters view(source.base, source.offset);
  Regs offsets = getIndexRegisters(decoder, op.getMixedOffsets()),
       sizes = getIndexRegisters(decoder, op.getMixedSizes()),
       steps = getIndexRegisters(decoder, op.getMixedStrides());
  llvm::SmallBitVector dropped = findDroppedDimensions(op);
  for (auto [i, stride] : llvm::enumerate(source.strides)) {
    view.offset =
        decoder.emitPrimitive("madd", {offsets[i], stride, view.offset});
    if (dropped[i])
      continue;
    view.sizes.push_back(sizes[i]);
    view.strides.push_back(decoder.emitPrimitive("mul", {steps[i], stride}));
  }
  return decoder.bindResults(view.flatten());
}

static bool decodeExpand(Decoder &decoder, memref::ExpandShapeOp op) {
  MemRefRegisters source(decoder.getRegisters(op.getSrc()));
  MemRefRegisters view(source.base, source.offset);
  view.sizes = getIndexRegisters(decoder, op.getMixedOutputShape());
  view.strides.assign(view.sizes.size(), decoder.getIndexConstant(1));
  for (auto [i, group] : llvm::enumerate(op.getReassociationIndices())) {
    Reg stride = source.strides[i];
    for (int64_t axis : llvm::reverse(group)) {
      view.strides[axis] = stride;
      stride = decoder.emitPrimitive("mul", {stride, view.sizes[axis]});
    }
  }
  return decoder.bindResults(view.flatten());
}

static bool decodeCollapse(Decoder &decoder, memref::CollapseShapeOp op) {
  MemRefRegisters source(decoder.getRegisters(op.getSrc()));
  MemRefRegisters view(source.base, source.offset);
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Reg size = decoder.getIndexConstant(1),
        stride = source.strides[group.front()];
    for (int64_t axis : group) {
      size = decoder.emitPrimitive("mul", {size, source.sizes[axis]});
      // The stride of a unit dimension is arbitrary, so it is skipped.
      stride =
          decoder.emitSelect(decoder.emitPrimitive("eq", source.sizes[axis], 1),
                             stride, source.strides[axis]);
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return decoder.bindResults(view.flatten());
}

static bool decodeReshape(Decoder &decoder, memref::ReshapeOp op) {
  auto type = cast<MemRefType>(op.getType());
  const TypeLayout &layout =
      decoder.getLayout(op.getShape().getType().getElementType());
  Regs sizes;
  for (auto [dimension, size] : llvm::enumerate(type.getShape()))
    if (ShapedType::isDynamic(size)) {
      Reg address = emitElementAddress(decoder, op.getShape(),
                                       decoder.getIndexConstant(dimension));
      sizes.push_back(
          decoder.emitResize(decoder.emitLoad(address, layout).front(), i64));
    }
  Reg base = MemRefRegisters(decoder.getRegisters(op.getSource())).base;
  return decoder.bindResults(createMemRef(decoder, type, base, sizes));
}

/// Decodes `op` as a compare-and-swap loop.
static bool decodeGenericAtomic(Decoder &decoder,
                                memref::GenericAtomicRMWOp op) {
  const TypeLayout &layout = decoder.getLayout(op.getType());
  if (layout.scalars.size() != 1)
    return reportUnsupportedType(decoder, op.getType());
  Reg address = emitElementAddress(decoder, op.getMemref(),
                                   decoder.getRegisters(op.getIndices()));
  Reg zero = decoder.getConstant(layout.scalars[0], 0),
      done = decoder.createRegister(i64);
  decoder.emitCopy(done, decoder.getIndexConstant(1));
  return decoder.bindResults(decoder.emitFor(
      decoder.getIndexConstant(0), done, decoder.getIndexConstant(0), zero,
      [&](Reg, ArrayRef<Reg>) {
        Regs old = decoder.emitLoad(address, layout, {MemoryOrder::Relaxed});
        Reg observed = decoder.emitCompareAndSwap(
            address, old[0], decoder.decode(op.getAtomicBody(), old).front());
        decoder.emitCopy(
            done, decoder.emitPrimitive("ne", {observed.as(i64), old[0]}));
        return old;
      }));
}

/// Returns a memref of `type` over new memory. `sizes` are its dynamic sizes.
static Regs allocateBuffer(Decoder &decoder, MemRefType type,
                           ValueRange sizes) {
  Regs dynamicSizes = decoder.getRegisters(sizes);
  if (getSpace(type) == MemorySpace::Workgroup) {
    // A dynamic size with a constant value is treated as static.
    SmallVector<int64_t> shape(type.getShape());
    ArrayRef<Reg> remaining = dynamicSizes;
    for (int64_t &size : shape)
      if (ShapedType::isDynamic(size))
        if (auto constant = decoder.getConstantBits(remaining.consume_front());
            constant && int64_t(*constant) >= 0)
          size = *constant;
    return allocateMemRef(decoder, MemRefType::Builder(type).setShape(shape),
                          MemorySpace::Workgroup, "a workgroup allocation");
  }
  if (type.hasStaticShape() || !type.getLayout().isIdentity())
    return allocateMemRef(decoder, type, MemorySpace::Private, "");
  MemRefRegisters view(createMemRef(decoder, type, {}, dynamicSizes));
  Reg count = decoder.emitPrimitive("mul", {view.sizes[0], view.strides[0]});
  view.base = decoder.emitPrivateAllocation(
      decoder.emitPrimitive("mul", count,
                            decoder.getLayout(type.getElementType()).size),
      /*isPoison=*/true);
  return view.flatten();
}

static bool decodeRealloc(Decoder &decoder, memref::ReallocOp op) {
  MemRefRegisters source(decoder.getRegisters(op.getSource()));
  MemRefRegisters result(
      allocateBuffer(decoder, op.getType(), op->getOperands().drop_front()));
  Reg count = decoder.emitPrimitive("umin", {source.sizes[0], result.sizes[0]});
  uint64_t elementSize = decoder.getLayout(op.getType().getElementType()).size;
  decoder.emitMemmove(result.base, source.base,
                      decoder.emitPrimitive("mul", count, elementSize));
  return decoder.bindResults(result.flatten());
}

/// Returns the address and the layout of `memref[indices]`. An element of a
/// vector.type_cast consists of consecutive elements of its source, without the
/// padding and the packing of a vector.
static std::pair<Reg, TypeLayout>
emitElementLocation(Decoder &decoder, Value memref, ValueRange indices) {
  TypeLayout layout = decoder.getLayout(getElementTypeOrSelf(memref));
  if (auto cast = memref.getDefiningOp<vector::TypeCastOp>();
      cast && !isa<VectorType>(cast.getMemRefType().getElementType())) {
    memref = cast.getMemref();
    const TypeLayout &element = decoder.getLayout(getElementTypeOrSelf(memref));
    size_t width = element.scalars.size();
    for (auto [i, offset] : llvm::enumerate(layout.offsets))
      offset = i / width * element.size + element.offsets[i % width];
    layout.size = layout.offsets.size() / width * element.size;
    layout.alignment = element.alignment;
    layout.packedRows.clear();
  }
  return {emitElementAddress(decoder, memref, decoder.getRegisters(indices)),
          layout};
}

bool interpreter::decodeMemRef(Decoder &decoder) {
  using namespace memref;
  if (decodeUnrankedMemRefOp(decoder))
    return true;
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](LoadOp op) {
        auto [address, layout] =
            emitElementLocation(decoder, op.getMemref(), op.getIndices());
        return decoder.bindResults(decoder.emitLoad(
            address, layout, {.alignment = getStatedAlignment(decoder)}));
      })
      .Case([&](StoreOp op) {
        auto [address, layout] =
            emitElementLocation(decoder, op.getMemref(), op.getIndices());
        decoder.emitStore(address, decoder.getRegisters(op.getValue()), layout,
                          {.alignment = getStatedAlignment(decoder)});
        return true;
      })
      .Case([&](AtomicRMWOp op) {
        Regs value = decoder.getRegisters(op.getValue());
        Reg address = emitElementAddress(decoder, op.getMemref(),
                                         decoder.getRegisters(op.getIndices()));
        StringRef name = getPrimitiveName(stringifyEnum(op.getKind()),
                                          isa<FloatType>(op.getType()));
        if (isWideInteger(op.getType()))
          return reportUnsupportedType(decoder, op.getType());
        return decoder.bindResults(decoder.emitAtomicRMW(address, name, value));
      })
      .Case([&](GenericAtomicRMWOp op) {
        return decodeGenericAtomic(decoder, op);
      })
      .Case([&](DimOp op) {
        MemRefRegisters view(decoder.getRegisters(op.getSource()));
        return decoder.bindResults(emitExtractElement(
            decoder, view.sizes, 1, decoder.getScalarRegister(op.getIndex())));
      })
      .Case([&](RankOp op) {
        auto type = cast<MemRefType>(op.getMemref().getType());
        return decoder.bindResults(decoder.getIndexConstant(type.getRank()));
      })
      .Case<AllocaOp, AllocOp>([&](auto op) {
        return decoder.bindResults(
            allocateBuffer(decoder, op.getType(), op.getDynamicSizes()));
      })
      .Case([&](ReallocOp op) { return decodeRealloc(decoder, op); })
      .Case([&](ReshapeOp op) { return decodeReshape(decoder, op); })
      .Case<DeallocOp, PrefetchOp>([](auto) { return true; })
      .Case([&](AllocaScopeOp op) {
        return decoder.bindResults(decoder.decode(op.getBodyRegion()));
      })
      .Case([&](GetGlobalOp op) {
        Operation *global =
            decoder.symbols.lookupNearestSymbolFrom(op, op.getNameAttr());
        return decoder.bindResults(createMemRef(
            decoder, op.getType(), getGlobalAddress(decoder, global)));
      })
      .Case([&](AssumeAlignmentOp op) {
        Regs zeros(op.getType().getRank(), decoder.getIndexConstant(0));
        emitAlignmentCheck(decoder,
                           emitElementAddress(decoder, op.getMemref(), zeros,
                                              /*numChecked=*/0),
                           op.getAlignment());
        return decoder.bindResults(decoder.getRegisters(op.getMemref()));
      })
      .Case<CastOp, MemorySpaceCastOp, DistinctObjectsOp>([&](auto op) {
        return decoder.bindResults(decoder.getRegisters(op->getOperands()));
      })
      .Case([&](SubViewOp op) { return decodeSubView(decoder, op); })
      .Case([&](ExpandShapeOp op) { return decodeExpand(decoder, op); })
      .Case([&](CollapseShapeOp op) { return decodeCollapse(decoder, op); })
      .Case([&](CopyOp op) {
        emitMemRefCopy(decoder, op.getSource(), op.getTarget());
        return true;
      })
      .Case([&](ViewOp op) {
        MemRefRegisters bytes(decoder.getRegisters(op.getSource()));
        Reg base = decoder.emitPointerAdd(
            bytes.base, decoder.getScalarRegister(op.getByteShift()));
        return decoder.bindResults(createMemRef(
            decoder, op.getType(), base, decoder.getRegisters(op.getSizes())));
      })
      .Case([&](ReinterpretCastOp op) {
        MemRefRegisters view(decoder.getRegisters(op.getSource()));
        view.offset = getIndexRegisters(decoder, op.getMixedOffsets()).front();
        view.sizes = getIndexRegisters(decoder, op.getMixedSizes());
        view.strides = getIndexRegisters(decoder, op.getMixedStrides());
        return decoder.bindResults(view.flatten());
      })
      .Case([&](TransposeOp op) {
        MemRefRegisters source(decoder.getRegisters(op.getIn())), view = source;
        for (unsigned i = 0; i < view.sizes.size(); ++i) {
          view.sizes[i] = source.sizes[op.getPermutation().getDimPosition(i)];
          view.strides[i] =
              source.strides[op.getPermutation().getDimPosition(i)];
        }
        return decoder.bindResults(view.flatten());
      })
      .Case([&](ExtractStridedMetadataOp op) {
        // The results are the base buffer, whose offset is 0, followed by the
        // descriptor's offset, sizes and strides.
        Regs regs = decoder.getRegisters(op.getSource());
        regs.insert(regs.begin() + 2, decoder.getIndexConstant(0));
        return decoder.bindResults(regs);
      })
      .Case([&](ExtractAlignedPointerAsIndexOp op) {
        return decoder.bindResults(
            MemRefRegisters(decoder.getRegisters(op.getSource())).base);
      })
      .Default(false);
}
