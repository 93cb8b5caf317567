//===- NVGPUOps.cpp - The matrix ops of the nvgpu dialect -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The warp's ops are single instructions. `nvgpu.warpgroup.mma` is a sequence,
// with one `wgmma` for each 64 rows and each 32 bytes along K:
//
//   wgmma.fence
//   wgmma.mma_async ...   // 8 of these for 128x128 += 128x64 * 64x128 in f16
//   wgmma.commit_group
//   wgmma.wait_group waitGroup

#include "../Decode/MemoryAccesses.h"
#include "NVIDIA.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the PTX name of the elements of a matrix of `type`.
static StringRef getPTXElementName(Type type, bool isAccumulator) {
  Type element = getElementTypeOrSelf(type);
  if (element.isF32() || element.isTF32())
    return isAccumulator ? "f32" : "tf32";
  if (auto integer = dyn_cast<IntegerType>(element)) {
    switch (integer.getWidth()) {
    case 1:
      return "b1";
    case 4:
      return integer.isUnsigned() ? "u4" : "s4";
    case 8:
      return integer.isUnsigned() ? "u8" : "s8";
    case 32:
      return "s32";
    default:
      break;
    }
  }
  return llvm::TypeSwitch<Type, StringRef>(element)
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([](Float64Type) { return "f64"; })
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Default([](Type other) { return other.getAbstractType().getName(); });
}

static MatrixForm getNVGPUForm(MatrixShape shape, Type a, Type b, Type c) {
  StringRef accumulator = getPTXElementName(c, /*isAccumulator=*/true);
  return {shape, getPTXElementName(a, /*isAccumulator=*/false),
          getPTXElementName(b, /*isAccumulator=*/false), accumulator,
          accumulator};
}

/// Decodes `op`, which is `nvgpu.mma.sync` or `nvgpu.mma.sp.sync`.
template <typename Op>
static bool decodeNVGPUMma(Decoder &decoder, Op op,
                           std::optional<SparseOperands> sparse = {}) {
  auto [m, n, k] = op.getMmaShapeAsArray();
  MatrixForm form = getNVGPUForm(
      {unsigned(m), unsigned(n), unsigned(k)}, op.getMatrixA().getType(),
      op.getMatrixB().getType(), op.getMatrixC().getType());
  if (form.aType == "tf32" && !op.getTf32Enabled().value_or(false))
    return decoder.reportUnsupported(
        "f32 operands without the attribute 'tf32Enabled', in '" +
        getDisplayName(op) + "'");
  form.isSparse = sparse.has_value();
  // Upstream's lowering always selects `.satfinite` for integers.
  form.options.saturates = form.dType == "s32";
  Regs operands = decoder.getRegisters(op->getOperands().take_front(3));
  return bindResultBits(decoder, emitMma(decoder, form, operands, sparse));
}

/// Decodes `op` to the descriptor of a matrix that consists of the boxes of a
/// tensor map, each as wide as its swizzle.
static bool decodeGenerateDescriptor(Decoder &decoder,
                                     nvgpu::WarpgroupGenerateDescriptorOp op) {
  using enum nvgpu::TensorMapSwizzleKind;
  nvgpu::TensorMapDescriptorType map = op.getTensorMap().getType();
  if (map.getSwizzle() == SWIZZLE_NONE || !map.getTensor().getRank())
    return decoder.reportUnsupported("a tensor map without a swizzle, in '" +
                                     getDisplayName(op) + "'");
  uint64_t mode = map.getSwizzle() == SWIZZLE_128B  ? 1
                  : map.getSwizzle() == SWIZZLE_64B ? 2
                                                    : 3;
  uint64_t span = 256 >> mode;
  uint64_t boxBytes = map.getTensor().getDimSize(0) * span;
  uint64_t fields =
      mode << 62 | (8 * span >> 4) << 32 | (boxBytes >> 4 & 0x3fff) << 16;
  Reg address = emitElementAddress(decoder, op.getTensor(), {}).as(i64);
  Reg start = decoder.emitPrimitive("lshr", address, 4);
  start = decoder.emitPrimitive("and", start, 0x3fff);
  return decoder.bindResults(decoder.emitPrimitive("or", start, fields));
}

/// Returns the shape of one `wgmma` for `accumulator`, with K unset. Reports an
/// accumulator that consists of no such shapes.
static std::optional<MatrixShape> getWarpgroupShape(Decoder &decoder,
                                                    VectorType accumulator) {
  if (accumulator.getRank() == 2 && accumulator.getDimSize(0) % 64 == 0 &&
      accumulator.getDimSize(1) % 8 == 0)
    return MatrixShape{64, unsigned(accumulator.getDimSize(1))};
  reportUnsupportedMatrix(decoder,
                          "an accumulator that is not a multiple of 64x8");
  return std::nullopt;
}

static bool decodeWarpgroupMma(Decoder &decoder, nvgpu::WarpgroupMmaOp op) {
  MemRefType a = op.getDescriptorA().getType().getTensor();
  MemRefType b = op.getDescriptorB().getType().getTensor();
  VectorType c = op.getMatrixC().getType().getFragmented();
  std::optional<MatrixShape> shape = getWarpgroupShape(decoder, c);
  if (!shape)
    return true;
  MatrixForm form = getNVGPUForm(*shape, a, b, c);
  std::optional<MatrixFormats> formats = getMatrixFormats(decoder, form);
  if (!formats)
    return true;
  form.shape.k = 256 / formats->a.bits;
  int64_t totalK = a.getDimSize(1);
  if (totalK <= 0 || totalK % form.shape.k ||
      totalK > int64_t(256) * form.shape.k)
    return decoder.reportUnsupported(
        "the extent " + Twine(totalK) + " along K, in '" + getDisplayName(op) +
        "'; expected a multiple of " + Twine(form.shape.k));

  Wgmma wgmma = {form,
                 SharedTile{decoder.getScalarRegister(op.getDescriptorA()),
                            op.getTransposeA().value_or(false)},
                 {},
                 {decoder.getScalarRegister(op.getDescriptorB()),
                  op.getTransposeB().value_or(false)},
                 decoder.getConstant(i1, 1),
                 {}};
  Regs inputs = decoder.getRegisters(op.getMatrixC()), results;
  size_t blockLength = form.shape.n / 2;
  SmallVector<ScalarType> types(blockLength, inputs.front().type);
  emitWgmmaFence(decoder);
  for (unsigned block = 0; block * blockLength < inputs.size(); ++block) {
    wgmma.accumulator =
        Regs(ArrayRef(inputs).slice(block * blockLength, blockLength));
    wgmma.aTile->firstRow = 64 * block;
    for (unsigned k = 0; k < totalK; k += form.shape.k) {
      wgmma.aTile->firstK = k;
      wgmma.bTile.firstK = k;
      wgmma.accumulator = emitWgmma(decoder, wgmma, types);
    }
    results.append(wgmma.accumulator);
  }
  emitWgmmaCommit(decoder);
  emitWgmmaWait(decoder, op.getWaitGroup());
  return decoder.bindResults(results);
}

static bool decodeWarpgroupStore(Decoder &decoder,
                                 nvgpu::WarpgroupMmaStoreOp op) {
  VectorType type = op.getMatrixD().getType().getFragmented();
  std::optional<MatrixShape> shape = getWarpgroupShape(decoder, type);
  if (!shape)
    return true;
  Regs values = decoder.getRegisters(op.getMatrixD());
  MemRefType memref = op.getDstMemref().getType();
  if (memref.getRank() != 2 || memref.getElementType() != type.getElementType())
    return decoder.reportUnsupported("the type of the destination of '" +
                                     getDisplayName(op) + "'");
  FragmentLayout layout = getMmaLayout(*shape, MatrixOperand::C, {});
  for (auto [i, value] : llvm::enumerate(values)) {
    unsigned element = i % layout.numElements;
    uint64_t firstRow = i / layout.numElements * 64;
    auto getIndex = [layout, element](ThreadIndex thread) {
      return layout.getIndices(element)[thread % lanesPerWarpgroup];
    };
    Reg row = decoder.emitPerThread(i64, [=](Machine &, ThreadIndex thread) {
      return TaggedValue{firstRow + getIndex(thread) / layout.numColumns};
    });
    Reg column = decoder.emitPerThread(i64, [=](Machine &, ThreadIndex thread) {
      return TaggedValue{getIndex(thread) % layout.numColumns};
    });
    decoder.emitStore(
        emitElementAddress(decoder, op.getDstMemref(), {row, column}), value,
        TypeLayout::forScalar(value.type));
  }
  return true;
}

bool interpreter::decodeNVGPUMatrixOp(Decoder &decoder) {
  return llvm::TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](nvgpu::MmaSyncOp op) { return decodeNVGPUMma(decoder, op); })
      .Case([&](nvgpu::MmaSparseSyncOp op) {
        Regs metadata = decoder.emitBitcast(
            decoder.getRegisters(op.getSparseMetadata()), i32);
        Reg selector = decoder.getConstant(i32, op.getSparsitySelector());
        return decodeNVGPUMma(decoder, op, {{metadata.front(), selector}});
      })
      .Case([&](nvgpu::LdMatrixOp op) {
        // The lanes beyond the rows of the tiles may have any indices, so only
        // the bounds of the object apply.
        Reg address = emitElementAddress(decoder, op.getSrcMemref(),
                                         decoder.getRegisters(op.getIndices()),
                                         op.getNumTiles() == 4 ? ~0U : 0);
        return bindResultBits(decoder,
                              emitLdMatrix(decoder, address, op.getNumTiles(),
                                           op.getTranspose()));
      })
      .Case([&](nvgpu::WarpgroupGenerateDescriptorOp op) {
        return decodeGenerateDescriptor(decoder, op);
      })
      .Case([&](nvgpu::WarpgroupMmaInitAccumulatorOp op) {
        const TypeLayout &layout = decoder.getValueLayout(op.getType());
        return decoder.bindResults(Regs(
            layout.scalars.size(), decoder.getConstant(layout.scalars[0], 0)));
      })
      .Case([&](nvgpu::WarpgroupMmaOp op) {
        return decodeWarpgroupMma(decoder, op);
      })
      .Case([&](nvgpu::WarpgroupMmaStoreOp op) {
        return decodeWarpgroupStore(decoder, op);
      })
      .Default(false);
}
