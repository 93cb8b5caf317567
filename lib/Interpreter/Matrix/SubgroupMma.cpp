//===- SubgroupMma.cpp - The matrix ops of the gpu dialect ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The layout of a `!gpu.mma_matrix` is unspecified. Here, the lanes take its
// row-major elements in turn, so that a 16x16 matrix has these elements in lane
// 1 of 32:
//
//   index     0       1       2       ...  7
//   position  (0, 1)  (2, 1)  (4, 1)  ...  (14, 1)
//
// The launch selects the subgroup size, so each op is decoded once for each
// size. The registers that a larger subgroup does not need hold poison.

#include "SubgroupMma.h"
#include "../Decode/Collectives.h"
#include "../Decode/Elementwise.h"
#include "../Decode/MemoryAccesses.h"
#include "Transfer.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

std::optional<ElementFormat> interpreter::getMatrixElementFormat(Type type) {
  if (auto floatType = dyn_cast<FloatType>(type);
      floatType && floatType.getWidth() <= 64)
    return ElementFormat::getFloat(floatType.getFloatSemantics());
  if (auto integer = dyn_cast<IntegerType>(type);
      integer && integer.getWidth() && integer.getWidth() <= 32)
    return ElementFormat::getInteger(integer.getWidth(), !integer.isUnsigned());
  return std::nullopt;
}

namespace {

/// Decodes the current op for one subgroup size. Each `decode` returns the
/// registers of the result that this size needs.
class SubgroupMmaDecoder {
public:
  SubgroupMmaDecoder(Decoder &decoder, unsigned subgroupSize)
      : decoder(decoder), subgroupSize(subgroupSize) {}

  Regs decode(gpu::SubgroupMmaLoadMatrixOp op);
  Regs decode(gpu::SubgroupMmaStoreMatrixOp op);
  Regs decode(gpu::SubgroupMmaComputeOp op);
  Regs decode(gpu::SubgroupMmaElementwiseOp op);
  Regs decode(gpu::SubgroupMmaExtractThreadLocalOp op);
  Regs decode(gpu::SubgroupMmaInsertThreadLocalOp op);

private:
  unsigned getNumElements(Value matrix) const {
    auto shape = cast<gpu::MMAMatrixType>(matrix.getType()).getShape();
    return llvm::divideCeil(shape[0] * shape[1], subgroupSize);
  }
  Regs getElements(Value matrix) {
    Regs regs = decoder.getRegisters(matrix);
    regs.truncate(getNumElements(matrix));
    return regs;
  }
  /// Returns the fragment of `matrix`, with new registers if it is the result.
  Fragment getFragment(Value matrix);
  MatrixTransfer getTransfer(Value matrix, Value memref, ValueRange indices,
                             const APInt &leadDimension, bool isTransposed);
  Reg getElementIndex(ValueRange indices);

  Decoder &decoder;
  const unsigned subgroupSize;
};

} // namespace

Fragment SubgroupMmaDecoder::getFragment(Value matrix) {
  auto type = cast<gpu::MMAMatrixType>(matrix.getType());
  unsigned numRows = type.getShape()[0], numColumns = type.getShape()[1];
  FragmentLayout layout(subgroupSize, getNumElements(matrix),
                        [&](unsigned lane, unsigned element) {
                          unsigned index = element * subgroupSize + lane;
                          return MatrixPosition{index / numColumns % numRows,
                                                index % numColumns};
                        });
  ElementFormat format = *getMatrixElementFormat(type.getElementType());
  if (matrix.getDefiningOp() == decoder.op)
    return createResultFragment(decoder, format, layout);
  return {getElements(matrix), format, layout};
}

MatrixTransfer SubgroupMmaDecoder::getTransfer(Value matrix, Value memref,
                                               ValueRange indices,
                                               const APInt &leadDimension,
                                               bool isTransposed) {
  MatrixTransfer transfer = {
      getFragment(matrix),
      emitElementAddress(decoder, memref, decoder.getRegisters(indices)),
      decoder.getIndexConstant(leadDimension.getSExtValue())};
  // The stride counts the memref's elements, which may be vectors.
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  transfer.strideUnitBits = 8 * decoder.getLayout(element).size;
  transfer.isColumnMajor = isTransposed;
  return transfer;
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaLoadMatrixOp op) {
  MatrixTransfer transfer =
      getTransfer(op.getRes(), op.getSrcMemref(), op.getIndices(),
                  op.getLeadDimension(), op.getTranspose().value_or(false));
  emitMatrixLoad(decoder, transfer);
  return transfer.fragment.registers;
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaStoreMatrixOp op) {
  emitMatrixStore(decoder, getTransfer(op.getSrc(), op.getDstMemref(),
                                       op.getIndices(), op.getLeadDimension(),
                                       op.getTranspose().value_or(false)));
  return {};
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaComputeOp op) {
  // `a_transpose` and `b_transpose` only repeat how the operands were loaded.
  MatrixMultiply multiply = {getFragment(op.getOpA()), getFragment(op.getOpB()),
                             getFragment(op.getOpC())};
  if (multiply.c.format.kind != ElementFormat::Float &&
      (multiply.a.format.kind == ElementFormat::Float ||
       multiply.b.format.kind == ElementFormat::Float))
    decoder.reportUnsupported("float operands with an integer accumulator, in "
                              "'gpu.subgroup_mma_compute'");
  return emitMatrixMultiply(decoder, std::move(multiply));
}

/// Returns the primitive of `kind`. That of `negates` subtracts from zero.
static StringRef getMmaPrimitive(gpu::MMAElementwiseOp kind) {
  using enum gpu::MMAElementwiseOp;
  switch (kind) {
  case ADDF:
    return "fadd";
  case SUBF:
    return "fsub";
  case MULF:
    return "fmul";
  case DIVF:
    return "fdiv";
  case MAXF:
    return "maximum";
  case MINF:
    return "minimum";
  case NEGATEF:
    return "fneg";
  case EXTF:
    return "fconvert";
  case ADDI:
    return "add";
  case SUBI:
  case NEGATES:
    return "sub";
  case MULI:
    return "mul";
  case DIVS:
    return "sdiv";
  case DIVU:
    return "udiv";
  }
  llvm_unreachable("unknown elementwise op");
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaElementwiseOp op) {
  using enum gpu::MMAElementwiseOp;
  gpu::MMAElementwiseOp kind = op.getOpType();
  auto resultType = cast<gpu::MMAMatrixType>(op.getType());
  ScalarType scalar = decoder.getScalarType(resultType);
  bool expectsFloats =
      !llvm::is_contained({ADDI, SUBI, MULI, DIVS, DIVU, NEGATES}, kind);
  SmallVector<Regs, 2> operands;
  if (kind == NEGATES)
    operands.push_back({decoder.getConstant(scalar, 0)});
  for (Value argument : op.getArgs()) {
    auto type = cast<gpu::MMAMatrixType>(argument.getType());
    if (type.getShape() != resultType.getShape() ||
        isa<FloatType>(type.getElementType()) != expectsFloats ||
        (scalar.kind == ScalarType::Float) != expectsFloats ||
        (kind != EXTF && decoder.getScalarType(type) != scalar)) {
      decoder.reportUnsupported("the operand types of '" +
                                gpu::stringifyMMAElementwiseOp(kind) +
                                "', in 'gpu.subgroup_mma_elementwise'");
      return {};
    }
    operands.push_back(getElements(argument));
  }
  SmallVector<ScalarType> types(getNumElements(op.getRes()), scalar);
  return emitElementwise(decoder, getMmaPrimitive(kind), operands, types);
}

Reg SubgroupMmaDecoder::getElementIndex(ValueRange indices) {
  if (indices.size() == 1)
    return decoder.getScalarRegister(indices.front());
  // The op defines several indices only for the first element.
  for (Reg index : decoder.getRegisters(indices))
    if (decoder.getConstantBits(index) != uint64_t(0))
      decoder.reportUnsupported("several indices other than 0, in '" +
                                getDisplayName(decoder.op) + "'");
  return decoder.getIndexConstant(0);
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaExtractThreadLocalOp op) {
  Reg index = getElementIndex(op.getIndices());
  return emitExtractElement(decoder, getElements(op.getMatrix()), 1, index);
}

Regs SubgroupMmaDecoder::decode(gpu::SubgroupMmaInsertThreadLocalOp op) {
  Reg index = getElementIndex(op.getIndices());
  return emitInsertElement(decoder, getElements(op.getMatrix()),
                           decoder.getRegisters(op.getValue()), index);
}

/// Emits a switch on the subgroup size, whose arms `decodeForSize` emits.
static bool decodeForEachSubgroupSize(
    Decoder &decoder, function_ref<Regs(SubgroupMmaDecoder)> decodeForSize) {
  static constexpr int64_t sizes[] = {minMatrixSubgroupSize, 8, 16, 32, 64};
  TypeRange resultTypes = decoder.op->getResultTypes();
  Reg size = emitSpecialRegisterRead(decoder, SpecialRegister::SubgroupSize);
  auto emitArm = [&](unsigned index) {
    Regs regs = decodeForSize({decoder, unsigned(sizes[index])});
    for (Type type : resultTypes) {
      ArrayRef<ScalarType> scalars = decoder.getValueLayout(type).scalars;
      regs.resize(scalars.size(), decoder.getPoison(scalars.front()));
    }
    return regs;
  };
  return decoder.bindResults(decoder.emitSwitch(
      size, ArrayRef(sizes).drop_front(), resultTypes, emitArm));
}

bool interpreter::decodeSubgroupMmaOp(Decoder &decoder) {
  return llvm::TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](gpu::SubgroupMmaConstantMatrixOp op) {
        size_t count = decoder.getValueLayout(op.getType()).scalars.size();
        return decoder.bindResults(
            Regs(count, decoder.getScalarRegister(op.getValue())));
      })
      .Case<gpu::SubgroupMmaLoadMatrixOp, gpu::SubgroupMmaStoreMatrixOp,
            gpu::SubgroupMmaComputeOp, gpu::SubgroupMmaElementwiseOp,
            gpu::SubgroupMmaExtractThreadLocalOp,
            gpu::SubgroupMmaInsertThreadLocalOp>([&](auto op) {
        return decodeForEachSubgroupSize(
            decoder, [&](SubgroupMmaDecoder arm) { return arm.decode(op); });
      })
      .Default(false);
}
