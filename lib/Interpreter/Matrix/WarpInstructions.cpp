//===- WarpInstructions.cpp - mma, wmma and the moves of 8x8 tiles --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Validates the form of a warp's matrix instruction, and selects its layouts.
// The shapes of `mma` follow from the number of bits in a row of A:
//
//   m16n8k8 with f16, m16n8k16 with s8, m16n8k128 with b1     // 128 bits
//   m16n8k16 with f16, m16n8k32 with s8, m16n8k256 with b1    // 256 bits

#include "NVIDIA.h"
#include "Transfer.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

void interpreter::requireWarpSize(Decoder &decoder) {
  if (!decoder.program.requiredSubgroupSize.op)
    decoder.program.requiredSubgroupSize = {lanesPerWarp, decoder.op};
}

std::optional<ElementFormat> interpreter::parseElementFormat(StringRef name) {
  using Format = ElementFormat;
  return llvm::StringSwitch<std::optional<Format>>(name)
      .Case("b1", Format::getInteger(1, false))
      .Cases({"s4", "u4"}, Format::getInteger(4, name == "s4"))
      .Cases({"s8", "u8"}, Format::getInteger(8, name == "s8"))
      .Case("s32", Format::getInteger(32, true))
      .Case("e4m3", Format::getFloat(APFloat::Float8E4M3FN()))
      .Case("e5m2", Format::getFloat(APFloat::Float8E5M2()))
      .Case("f16", Format::getFloat(APFloat::IEEEhalf()))
      .Case("bf16", Format::getFloat(APFloat::BFloat()))
      .Case("tf32", Format::getFloat(APFloat::FloatTF32()))
      .Case("f32", Format::getFloat(APFloat::IEEEsingle()))
      .Case("f64", Format::getFloat(APFloat::IEEEdouble()))
      .Default(std::nullopt);
}

void interpreter::reportUnsupportedMatrix(Decoder &decoder,
                                          const Twine &feature) {
  decoder.reportUnsupported(feature + ", in '" + getDisplayName(decoder.op) +
                            "'");
}

void interpreter::reportUnsupportedForm(Decoder &decoder,
                                        const MatrixForm &form) {
  reportUnsupportedMatrix(
      decoder, formatv("the shape m{0}n{1}k{2} with the types {3} = {4} * {5} "
                       "+ {6}",
                       form.shape.m, form.shape.n, form.shape.k, form.dType,
                       form.aType, form.bType, form.cType));
}

/// Returns whether products of `multiplicand` can be summed as `accumulator`.
static bool isAccumulatorTypeOf(StringRef accumulator, StringRef multiplicand) {
  if (multiplicand == "f64")
    return accumulator == "f64";
  if (multiplicand == "bf16" || multiplicand == "tf32")
    return accumulator == "f32";
  if (llvm::is_contained({"f16", "e4m3", "e5m2"}, multiplicand))
    return accumulator == "f16" || accumulator == "f32";
  return accumulator == "s32" && multiplicand != "s32" && multiplicand != "f32";
}

std::optional<MatrixFormats>
interpreter::getMatrixFormats(Decoder &decoder, const MatrixForm &form) {
  SmallVector<ElementFormat, 4> formats;
  for (StringRef name : {form.aType, form.bType, form.cType, form.dType}) {
    std::optional<ElementFormat> format = parseElementFormat(name);
    if (!format) {
      reportUnsupportedMatrix(decoder, "the element type '" + name + "'");
      return std::nullopt;
    }
    formats.push_back(*format);
  }
  MatrixFormats result = {formats[0], formats[1], formats[2], formats[3]};
  bool canMultiply = result.a.bits <= 8 ? result.a.bits == result.b.bits
                                        : result.a == result.b;
  if (canMultiply && isAccumulatorTypeOf(form.cType, form.aType) &&
      isAccumulatorTypeOf(form.dType, form.bType) &&
      result.c.kind == result.d.kind &&
      (form.options.product != MultiplyOptions::Xor || result.a.bits == 1))
    return result;
  reportUnsupportedForm(decoder, form);
  return std::nullopt;
}

/// Returns whether the two indices in `pair` describe a group validly.
static bool isValidIndexPair(unsigned pair, unsigned groupSize,
                             bool isOrdered) {
  if (groupSize == 2)
    return pair == 0b0100 || pair == 0b1110;
  return isOrdered ? pair % 4 < pair / 4 : pair % 4 != pair / 4;
}

std::optional<Sparsity> interpreter::emitSparsity(Decoder &decoder,
                                                  const MatrixForm &form,
                                                  ElementFormat format,
                                                  SparseOperands operands) {
  unsigned numSuppliers = getNumMetadataLanes(form.shape, format);
  std::optional<uint64_t> selector = decoder.getConstantBits(operands.selector);
  if (!selector || *selector >= 4 / numSuppliers) {
    reportUnsupportedMatrix(
        decoder, "a sparsity selector that is not a constant below " +
                     Twine(4 / numSuppliers));
    return std::nullopt;
  }
  Sparsity sparsity =
      getMmaSparsity(form.shape, format, operands.metadata, *selector);
  decoder.emit([=, groupSize = sparsity.groupSize,
                isOrdered = form.hasOrderedMetadata](Machine &machine,
                                                     ThreadRange threads) {
    for (ThreadIndex thread : threads) {
      const TaggedValue &metadata = machine[operands.metadata][thread];
      if (thread % 4U / numSuppliers != *selector || metadata.taint)
        continue;
      for (unsigned shift = 0; shift < 32; shift += 4) {
        unsigned pair = metadata.bits >> shift & 15;
        if (!isValidIndexPair(pair, groupSize, isOrdered))
          machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
            return formatv("the sparsity metadata {0:x} of '{1}' has the "
                           "invalid indices {2} and {3} at bit {4}",
                           metadata.bits, machine.getCurrentOpName(), pair % 4,
                           pair / 4, shift);
          });
      }
    }
  });
  return sparsity;
}

Regs interpreter::emitResultCast(Decoder &decoder, ArrayRef<Reg> regs,
                                 ArrayRef<ScalarType> types) {
  unsigned expectedBits = 0, actualBits = 0;
  for (Reg reg : regs)
    expectedBits += reg.type.bits;
  for (ScalarType type : types)
    actualBits += type.bits;
  if (expectedBits != actualBits)
    reportUnsupportedMatrix(decoder, formatv("a result of {0} bits instead of "
                                             "{1}",
                                             actualBits, expectedBits));
  return decoder.emitBitcast(regs, types);
}

bool interpreter::bindResultBits(Decoder &decoder, ArrayRef<Reg> regs) {
  const TypeLayout &layout =
      decoder.getValueLayout(decoder.op->getResult(0).getType());
  return decoder.bindResults(emitResultCast(decoder, regs, layout.scalars));
}

/// Assigns consecutive `operands` to the fragments of `multiply`, and emits it.
static Regs emitWarpMultiply(Decoder &decoder, MatrixMultiply multiply,
                             ArrayRef<Reg> operands) {
  for (Fragment *fragment : {&multiply.a, &multiply.b}) {
    unsigned numBits = fragment->layout.numElements * fragment->format.bits;
    for (unsigned taken = 0; taken < numBits && !operands.empty();) {
      taken += operands.front().type.bits;
      fragment->registers.push_back(operands.consume_front());
    }
  }
  multiply.c.registers = Regs(operands);
  return emitMatrixMultiply(decoder, std::move(multiply));
}

static bool isMmaShape(const MatrixForm &form, ElementFormat format) {
  auto [m, n, k] = form.shape;
  uint64_t rowBits = uint64_t(k) * format.bits;
  if (n != 8)
    return false;
  if (form.isSparse)
    return m == 16 && (rowBits == 256 || rowBits == 512) && format.bits != 1 &&
           format.bits != 64;
  if (m == 16)
    return format.bits == 64 ? k == 4 || k == 8 || k == 16
                             : rowBits == 128 || rowBits == 256;
  if (format.kind != ElementFormat::Float)
    return m == 8 && rowBits == 128;
  return m == 8 && k == 4 && (form.aType == "f16" || form.aType == "f64");
}

Regs interpreter::emitMma(Decoder &decoder, const MatrixForm &form,
                          ArrayRef<Reg> operands,
                          std::optional<SparseOperands> sparseOperands) {
  assert(form.isSparse == sparseOperands.has_value() &&
         "exactly the sparse forms have metadata");
  std::optional<MatrixFormats> formats = getMatrixFormats(decoder, form);
  if (!formats)
    return {};
  if (!isMmaShape(form, formats->a)) {
    reportUnsupportedForm(decoder, form);
    return {};
  }
  bool usesQuadPairs = form.shape.m == 8 && form.aType == "f16";
  if (!usesQuadPairs && (form.isAColumnMajor || !form.isBColumnMajor)) {
    reportUnsupportedMatrix(decoder, "layouts other than 'row' and 'col'");
    return {};
  }
  auto getFragment = [&](MatrixOperand operand, ElementFormat format,
                         bool isColumnMajor = false) -> Fragment {
    MatrixShape stored = form.shape;
    if (form.isSparse && operand == MatrixOperand::A)
      stored.k /= 2;
    return {{},
            format,
            usesQuadPairs ? getQuadPairLayout(operand, format, isColumnMajor)
                          : getMmaLayout(stored, operand, format)};
  };
  MatrixMultiply multiply = {
      getFragment(MatrixOperand::A, formats->a, form.isAColumnMajor),
      getFragment(MatrixOperand::B, formats->b, form.isBColumnMajor),
      getFragment(MatrixOperand::C, formats->c), formats->d};
  if (formats->d != formats->c)
    multiply.resultLayout = getFragment(MatrixOperand::C, formats->d).layout;
  multiply.options = form.options;
  if (sparseOperands) {
    multiply.sparsity =
        emitSparsity(decoder, form, formats->a, *sparseOperands);
    if (!multiply.sparsity)
      return {};
  }
  return emitWarpMultiply(decoder, std::move(multiply), operands);
}

/// Returns whether `wmma` has fragments of `type` for `operand` and `shape`.
static bool isWmmaFragment(MatrixShape shape, MatrixOperand operand,
                           StringRef type) {
  auto isOneOf = [&](std::initializer_list<StringRef> multiplicands,
                     std::initializer_list<StringRef> accumulators) {
    return llvm::is_contained(
        operand == MatrixOperand::C ? accumulators : multiplicands, type);
  };
  if (shape == MatrixShape{16, 16, 16} || shape == MatrixShape{8, 32, 16} ||
      shape == MatrixShape{32, 8, 16})
    return isOneOf({"f16", "bf16", "s8", "u8"}, {"f16", "f32", "s32"});
  if (shape == MatrixShape{16, 16, 8})
    return isOneOf({"tf32"}, {"f32"});
  if (shape == MatrixShape{8, 8, 4})
    return type == "f64";
  if (shape == MatrixShape{8, 8, 32})
    return isOneOf({"s4", "u4"}, {"s32"});
  return shape == MatrixShape{8, 8, 128} && isOneOf({"b1"}, {"s32"});
}

Regs interpreter::emitWmmaMultiply(Decoder &decoder, const MatrixForm &form,
                                   ArrayRef<Reg> operands) {
  std::optional<MatrixFormats> formats = getMatrixFormats(decoder, form);
  if (!formats)
    return {};
  if (!isWmmaFragment(form.shape, MatrixOperand::A, form.aType)) {
    reportUnsupportedForm(decoder, form);
    return {};
  }
  auto getFragment = [&](MatrixOperand operand, ElementFormat format) {
    return Fragment{{}, format, getWmmaLayout(form.shape, operand, format)};
  };
  MatrixMultiply multiply = {getFragment(MatrixOperand::A, formats->a),
                             getFragment(MatrixOperand::B, formats->b),
                             getFragment(MatrixOperand::C, formats->c),
                             formats->d};
  multiply.options = form.options;
  return emitWarpMultiply(decoder, std::move(multiply), operands);
}

/// Returns the transfer of `access`, without the registers of its fragment.
static std::optional<MatrixTransfer> getWmmaTransfer(Decoder &decoder,
                                                     const WmmaAccess &access) {
  auto [m, n, k] = access.shape;
  if (!isWmmaFragment(access.shape, access.operand, access.type)) {
    reportUnsupportedMatrix(
        decoder, formatv("a fragment of the shape m{0}n{1}k{2} with the type "
                         "{3}",
                         m, n, k, access.type));
    return std::nullopt;
  }
  ElementFormat format = *parseElementFormat(access.type);
  if (format.bits < 8 &&
      access.isColumnMajor != (access.operand == MatrixOperand::B)) {
    reportUnsupportedMatrix(decoder, "a transposed matrix of " + access.type);
    return std::nullopt;
  }
  FragmentLayout layout = getWmmaLayout(access.shape, access.operand, format);
  unsigned length = access.isColumnMajor ? layout.numRows : layout.numColumns;
  // PTX requires the alignment of a whole fragment, but CUDA allows strides of
  // 16 bytes, and padded tiles rely on that.
  unsigned alignment =
      std::min({128U, layout.numElements * format.bits, length * format.bits}) /
      8;
  Reg stride =
      access.stride ? *access.stride : decoder.getConstant(i32, length);
  return MatrixTransfer{{{}, format, layout}, access.address,       stride,
                        format.bits,          access.isColumnMajor, alignment};
}

/// Gives `fragment` new registers, each of at least 32 bits.
static Regs createPackedRegisters(Decoder &decoder, Fragment &fragment) {
  ScalarType type = fragment.format.bits == 64 ? i64 : i32;
  unsigned numBits = fragment.layout.numElements * fragment.format.bits;
  for (unsigned i = 0; i < numBits / type.bits; ++i)
    fragment.registers.push_back(decoder.createRegister(type));
  return fragment.registers;
}

Regs interpreter::emitWmmaLoad(Decoder &decoder, const WmmaAccess &access) {
  std::optional<MatrixTransfer> transfer = getWmmaTransfer(decoder, access);
  if (!transfer)
    return {};
  Regs results = createPackedRegisters(decoder, transfer->fragment);
  emitMatrixLoad(decoder, std::move(*transfer));
  return results;
}

void interpreter::emitWmmaStore(Decoder &decoder, const WmmaAccess &access,
                                ArrayRef<Reg> values) {
  std::optional<MatrixTransfer> transfer = getWmmaTransfer(decoder, access);
  if (!transfer)
    return;
  transfer->fragment.registers = Regs(values);
  emitMatrixStore(decoder, std::move(*transfer));
}

static Fragment getTileFragment(ArrayRef<Reg> regs, unsigned numTiles,
                                bool isTransposed) {
  return {Regs(regs), ElementFormat::getInteger(16, false),
          getTileLayout(numTiles, isTransposed)};
}

static bool verifyNumTiles(Decoder &decoder, size_t numTiles) {
  if (numTiles == 1 || numTiles == 2 || numTiles == 4)
    return true;
  reportUnsupportedMatrix(decoder, Twine(numTiles) + " tiles");
  return false;
}

Regs interpreter::emitLdMatrix(Decoder &decoder, Reg address, unsigned numTiles,
                               bool isTransposed) {
  if (!verifyNumTiles(decoder, numTiles))
    return {};
  MatrixTransfer transfer = {getTileFragment({}, numTiles, isTransposed),
                             address};
  transfer.alignment = 16;
  Regs results = createPackedRegisters(decoder, transfer.fragment);
  emitMatrixLoad(decoder, std::move(transfer));
  return results;
}

void interpreter::emitStMatrix(Decoder &decoder, Reg address,
                               ArrayRef<Reg> tiles, bool isTransposed) {
  if (!verifyNumTiles(decoder, tiles.size()))
    return;
  MatrixTransfer transfer = {getTileFragment(tiles, tiles.size(), isTransposed),
                             address};
  transfer.alignment = 16;
  emitMatrixStore(decoder, std::move(transfer));
}

Reg interpreter::emitMovMatrix(Decoder &decoder, Reg tile) {
  Reg result = decoder.createRegister(i32);
  emitMatrixCopy(decoder, getTileFragment(tile, 1, /*isTransposed=*/false),
                 getTileFragment(result, 1, /*isTransposed=*/true));
  return result;
}
