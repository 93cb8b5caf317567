//===- NVVMOps.cpp - The matrix ops of the nvvm dialect -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each op is one PTX instruction, whose modifiers are the op's attributes:
//
//   nvvm.ldmatrix %p {num = 2, layout = col, ...}   // ldmatrix.x2.trans

#include "NVIDIA.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static MatrixShape getMatrixShape(NVVM::MMAShapeAttr shape) {
  return {unsigned(shape.getM()), unsigned(shape.getN()),
          unsigned(shape.getK())};
}

/// Returns the PTX name of the elements of an accumulator with `type`.
static StringRef getAccumulatorTypeName(Decoder &decoder, Type type) {
  ScalarType scalar = decoder.getScalarType(type);
  if (scalar.kind != ScalarType::Float)
    return "s32";
  return scalar.bits == 16 ? "f16" : scalar.bits == 32 ? "f32" : "f64";
}

/// Returns the PTX name of a multiplicand's elements: the `declared` one, or
/// otherwise the one that the type of its `registers` implies.
static StringRef getMultiplicandTypeName(std::optional<NVVM::MMATypes> declared,
                                         ValueRange registers) {
  if (!declared && !registers.empty())
    declared = NVVM::MmaOp::inferOperandMMAType(registers.front().getType(),
                                                /*isAccumulator=*/false);
  return declared ? NVVM::stringifyMMATypes(*declared) : "unknown";
}

/// Returns the form of `op`, which is `nvvm.mma.sync` or `nvvm.mma.sp.sync`.
template <typename Op>
static MatrixForm getMmaForm(Decoder &decoder, Op op) {
  MatrixForm form = {
      getMatrixShape(op.getShape()),
      getMultiplicandTypeName(op.getMultiplicandAPtxType(), op.getOperandA()),
      getMultiplicandTypeName(op.getMultiplicandBPtxType(), op.getOperandB())};
  form.dType = getAccumulatorTypeName(decoder, op.getType());
  form.cType =
      op.getOperandC().empty()
          ? form.dType
          : getAccumulatorTypeName(decoder, op.getOperandC().front().getType());
  form.options.saturates =
      op.getIntOverflowBehavior() == NVVM::MMAIntOverflow::satfinite &&
      form.dType == "s32";
  return form;
}

static bool decodeNVVMMma(Decoder &decoder, NVVM::MmaOp op) {
  MatrixForm form = getMmaForm(decoder, op);
  form.isAColumnMajor = op.getLayoutA() == NVVM::MMALayout::col;
  form.isBColumnMajor = op.getLayoutB() == NVVM::MMALayout::col;
  if (op.getB1Op() == NVVM::MMAB1Op::xor_popc)
    form.options.product = MultiplyOptions::Xor;
  return bindResultBits(
      decoder, emitMma(decoder, form, decoder.getRegisters(op->getOperands())));
}

static bool decodeNVVMSparseMma(Decoder &decoder, NVVM::MmaSpOp op) {
  if (op.getKind())
    return decoder.reportUnsupported(
        "the attribute 'kind' of 'nvvm.mma.sp.sync'");
  MatrixForm form = getMmaForm(decoder, op);
  form.isSparse = true;
  form.hasOrderedMetadata = op.getOrderedMetadata();
  SparseOperands sparse = {decoder.getScalarRegister(op.getSparseMetadata()),
                           decoder.getScalarRegister(op.getSparsitySelector())};
  Regs operands = decoder.getRegisters(op->getOperands().drop_back(2));
  return bindResultBits(decoder, emitMma(decoder, form, operands, sparse));
}

static bool decodeNVVMWmma(Decoder &decoder, NVVM::WMMAMmaOp op) {
  // `eltypeA` is the type of both multiplicands, and `eltypeB` that of both
  // accumulators.
  StringRef multiplicand = NVVM::stringifyMMATypes(op.getEltypeA());
  StringRef accumulator = NVVM::stringifyMMATypes(op.getEltypeB());
  MatrixForm form = {{op.getM(), op.getN(), op.getK()},
                     multiplicand,
                     multiplicand,
                     accumulator,
                     accumulator};
  return bindResultBits(
      decoder,
      emitWmmaMultiply(decoder, form, decoder.getRegisters(op.getArgs())));
}

/// Returns the access of `op`, which is `nvvm.wmma.load` or `nvvm.wmma.store`.
template <typename Op>
static WmmaAccess getWmmaOpAccess(Decoder &decoder, Op op,
                                  MatrixOperand operand) {
  return {{op.getM(), op.getN(), op.getK()},
          operand,
          NVVM::stringifyMMATypes(op.getEltype()),
          op.getLayout() == NVVM::MMALayout::col,
          decoder.getScalarRegister(op.getPtr()),
          decoder.getScalarRegister(op.getStride())};
}

/// Returns whether `op` moves 8x8 tiles of b16. Otherwise reports its shape.
template <typename Op>
static bool verifyTileShape(Decoder &decoder, Op op) {
  int m = op.getShape().getM(), n = op.getShape().getN();
  if (m == 8 && n == 8 && op.getEltType() == NVVM::LdStMatrixEltType::B16)
    return true;
  reportUnsupportedMatrix(
      decoder, "the shape m" + Twine(m) + "n" + Twine(n) + " with the type " +
                   NVVM::stringifyLdStMatrixEltType(op.getEltType()));
  return false;
}

static bool decodeNVVMWgmma(Decoder &decoder, NVVM::WgmmaMmaAsyncOp op) {
  StringRef accumulator = NVVM::stringifyWGMMATypes(op.getTypeD());
  MatrixForm form = {
      getMatrixShape(op.getShape()), NVVM::stringifyWGMMATypes(op.getTypeA()),
      NVVM::stringifyWGMMATypes(op.getTypeB()), accumulator, accumulator};
  form.options.saturates = op.getSatfinite() == NVVM::MMAIntOverflow::satfinite;
  form.options.negatesProduct = op.getScaleA() != op.getScaleB();
  Wgmma wgmma = {
      form,
      SharedTile{decoder.getScalarRegister(op.getDescriptorA()),
                 op.getLayoutA() == NVVM::MMALayout::col},
      {},
      {decoder.getScalarRegister(op.getDescriptorB()),
       op.getLayoutB() == NVVM::MMALayout::row},
      decoder.getConstant(i1, op.getScaleD() == NVVM::WGMMAScaleOut::one),
      decoder.getRegisters(op.getInouts())};
  return decoder.bindResults(
      emitWgmma(decoder, wgmma, decoder.getValueLayout(op.getType()).scalars));
}

bool interpreter::decodeNVVMMatrixOp(Decoder &decoder) {
  return llvm::TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](NVVM::MmaOp op) { return decodeNVVMMma(decoder, op); })
      .Case([&](NVVM::MmaSpOp op) { return decodeNVVMSparseMma(decoder, op); })
      .Case([&](NVVM::WMMAMmaOp op) { return decodeNVVMWmma(decoder, op); })
      .Case([&](NVVM::WMMALoadOp op) {
        MatrixOperand operand =
            op.getFrag() == NVVM::MMAFrag::a   ? MatrixOperand::A
            : op.getFrag() == NVVM::MMAFrag::b ? MatrixOperand::B
                                               : MatrixOperand::C;
        return bindResultBits(
            decoder,
            emitWmmaLoad(decoder, getWmmaOpAccess(decoder, op, operand)));
      })
      .Case([&](NVVM::WMMAStoreOp op) {
        WmmaAccess access = getWmmaOpAccess(decoder, op, MatrixOperand::C);
        emitWmmaStore(decoder, access, decoder.getRegisters(op.getArgs()));
        return true;
      })
      .Case([&](NVVM::LdMatrixOp op) {
        if (!verifyTileShape(decoder, op))
          return true;
        return bindResultBits(
            decoder,
            emitLdMatrix(decoder, decoder.getScalarRegister(op.getPtr()),
                         op.getNum(), op.getLayout() == NVVM::MMALayout::col));
      })
      .Case([&](NVVM::StMatrixOp op) {
        Reg address = decoder.getScalarRegister(op.getPtr());
        if (verifyTileShape(decoder, op))
          emitStMatrix(decoder, address, decoder.getRegisters(op.getSources()),
                       op.getLayout() == NVVM::MMALayout::col);
        return true;
      })
      .Case([&](NVVM::WgmmaMmaAsyncOp op) {
        return decodeNVVMWgmma(decoder, op);
      })
      .Case([&](NVVM::WgmmaFenceAlignedOp) {
        emitWgmmaFence(decoder);
        return true;
      })
      .Case([&](NVVM::WgmmaGroupSyncAlignedOp) {
        emitWgmmaCommit(decoder);
        return true;
      })
      .Case([&](NVVM::WgmmaWaitGroupSyncOp op) {
        emitWgmmaWait(decoder, op.getGroup());
        return true;
      })
      .Case<NVVM::MmaBlockScaleOp, NVVM::MmaSpBlockScaleOp>([&](Operation *op) {
        return decoder.reportUnsupported("'" + getDisplayName(op) + "'");
      })
      .Default(false);
}
