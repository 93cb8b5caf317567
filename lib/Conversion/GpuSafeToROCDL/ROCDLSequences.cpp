//===- ROCDLSequences.cpp - Shifts and products for AMD -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// AMD's shifts mask their amount, so a clamped shift uses the next wider type:
//
//   %r = gpusafe.shli %x, %n : i32, i32
//
// becomes `trunc(zext(%x) << zext(umin(%n, 32)))`, in 64 bits. No sequence here
// uses inline assembly: LLVM cannot see the instruction in it, and omits the
// wait states that the hardware needs around it.

#include "GpuSafe/Models/ScalarOp.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ROCDLSequences final : ArithmeticSequences {
  using ArithmeticSequences::ArithmeticSequences;
  Value emitShift(LLVMEmitter &emitter, ShiftKind kind, Value value,
                  Value amount) const override;
  Value emitComplementaryShift(LLVMEmitter &emitter, ShiftKind kind,
                               Value value, Value keptBitCount) const override;
  Value emitLowBitsMask(LLVMEmitter &emitter, Value value,
                        Value count) const override;
  Value emitLegacyProduct(LLVMEmitter &emitter,
                          const LegacyProduct &product) const override;
};
} // namespace

/// Emits a clamped shift of packed 16-bit elements, which have no packed
/// compare or select. After a shift by 15 only one bit can be left, and a
/// saturating subtraction or a second shift clears it.
static Value emitPackedShift(LLVMEmitter &emitter, ShiftKind kind, Value value,
                             Value amount) {
  Value maxAmount = emitter.integer(amount, 15);
  Value shifted = emitter.shift(kind, value, emitter.umin(amount, maxAmount));
  Value excess = emitter.create<LLVM::USubSat>(amount, maxAmount);
  if (kind == ShiftKind::LogicalRight)
    return emitter.create<LLVM::USubSat>(shifted, excess);
  return emitter.shift(kind, shifted,
                       emitter.umin(excess, emitter.integer(excess, 1)));
}

Value ROCDLSequences::emitShift(LLVMEmitter &emitter, ShiftKind kind,
                                Value value, Value amount) const {
  unsigned width = emitter.width(value);
  if (kind == ShiftKind::ArithmeticRight || width > 32 ||
      emitter.width(amount) > 32)
    return {};
  // A 64-bit right shift needs a zero high word, which costs the instruction
  // that it saves.
  if (width == 32 && kind == ShiftKind::LogicalRight)
    return {};
  // The high bits do not reach a left shift's result, and a constant from -16
  // to 64 is a free operand at any width.
  std::optional<APInt> constant = getIntConstant(value);
  bool signExtend = kind == ShiftKind::Left && constant;
  if (constant && width == 32 && (constant->slt(-16) || constant->sgt(64)))
    return {};
  if (isa<VectorType>(value.getType()) && width <= 16) {
    // Before the optimiser, the left shift's sequence would become compares.
    bool isPacked =
        width == 16 && amount.getType() == value.getType() &&
        (kind != ShiftKind::Left || phase == LoweringPhase::AfterOptimizer);
    return isPacked ? emitPackedShift(emitter, kind, value, amount) : Value();
  }
  return emitter.mapElements({value, amount}, [&](ArrayRef<Value> elements) {
    unsigned wide = width < 16 ? 16 : width < 32 ? 32 : 64;
    Value count =
        semantics::widenShiftAmount(emitter, elements[0], elements[1]);
    count = emitter.resize(emitter.umin(count, emitter.integer(count, width)),
                           wide);
    return emitter.resize(
        emitter.shift(kind, emitter.resize(elements[0], wide, signExtend),
                      count),
        width);
  });
}

/// The bits that remain are those that a 64-bit shift in the other direction
/// moves into the other word.
Value ROCDLSequences::emitComplementaryShift(LLVMEmitter &emitter,
                                             ShiftKind kind, Value value,
                                             Value keptBitCount) const {
  if (emitter.width(value) != 32)
    return {};
  Value wide = emitter.resize(value, 64),
        count = emitter.resize(keptBitCount, 64);
  Value word = emitter.integer(wide, 32);
  wide = emitter.shift(ShiftKind::Left, wide,
                       kind == ShiftKind::Left ? word : count);
  wide = emitter.shift(ShiftKind::LogicalRight, wide,
                       kind == ShiftKind::Left ? count : word);
  return emitter.resize(wide, 32);
}

Value ROCDLSequences::emitLowBitsMask(LLVMEmitter &emitter, Value value,
                                      Value count) const {
  Value high =
      emitShift(emitter, ShiftKind::Left, emitter.integer(value, -1), count);
  return high ? emitter.bitAnd(value, emitter.bitNot(high)) : Value();
}

/// Emits `value` in a form that is opaque to `opt`, and that `llc` reduces to
/// `value` before instruction selection: a reduction of a vector of one
/// element, from -0.0.
static Value emitOpaqueToOptimizer(LLVMEmitter &emitter, Value value) {
  Value singleton = emitter.bitcast(value, VectorType::get(1, value.getType()));
  return emitter.create<LLVM::vector_reduce_fadd>(
      value.getType(), emitter.floatZero(value, /*isNegative=*/true), singleton,
      LLVM::FastmathFlags::none);
}

/// LLVM 22 loses the sign of a zero in two ways. `opt` makes either intrinsic
/// an IEEE operation once it finds a finite constant or two finite factors, and
/// `llc` moves a negation of the product into a factor. `softwqm` stops the
/// second: it is a copy that lasts through instruction selection. A freeze does
/// not last, and `llvm.arithmetic.fence` cannot be selected on uniform values.
///
/// WORKAROUND(amdgpu-legacy-product-sign, llvm/llvm-project#203567): A legacy
/// product becomes an IEEE product, or a negation moves into its factor.
static Value emitLegacyIntrinsic(LLVMEmitter &emitter, ArrayRef<Value> elements,
                                 bool noSignedZeros) {
  SmallVector<Value> operands(elements);
  llvm::FastMathFlags flags;
  flags.setNoSignedZeros(noSignedZeros);
  if (!noSignedZeros)
    for (unsigned i : {0, 1})
      operands[i] = emitOpaqueToOptimizer(emitter, operands[i]);
  if (operands.size() == 3)
    return emitter.createIntrinsicCall("llvm.amdgcn.fma.legacy", operands,
                                       flags);
  Value result =
      emitter.createIntrinsicCall("llvm.amdgcn.fmul.legacy", operands, flags);
  return noSignedZeros
             ? result
             : emitter.createIntrinsicCall("llvm.amdgcn.softwqm.f32", result);
}

Value ROCDLSequences::emitLegacyProduct(LLVMEmitter &emitter,
                                        const LegacyProduct &product) const {
  SmallVector<Value> operands = {product.lhs, product.rhs};
  Type type = product.lhs.getType();
  // f32 holds the product of two halves exactly, and never as a denormal.
  if (type.isF16() && phase != LoweringPhase::Deferred && !product.addend &&
      product.keepsDenormals) {
    for (Value &operand : operands)
      operand =
          emitter.create<LLVM::FPExtOp>(emitter.builder.getF32Type(), operand);
    return emitter.create<LLVM::FPTruncOp>(
        type, emitLegacyIntrinsic(emitter, operands, product.noSignedZeros));
  }
  if (!getElementTypeOrSelf(type).isF32() ||
      (product.addend && !target.hasLegacyFma))
    return {};
  // Adding +0.0 keeps the sign without `softwqm`, which could cost a copy. But
  // an fma cannot be dual-issued, so it is not used if our code generation
  // removes the redundant `softwqm` calls later.
  if (product.addend)
    operands.push_back(product.addend);
  else if (target.hasLegacyFma && phase == LoweringPhase::BeforeOptimizer &&
           !product.noSignedZeros)
    operands.push_back(emitter.floatZero(product.lhs));
  return emitter.mapElements(operands, [&](ArrayRef<Value> elements) {
    return emitLegacyIntrinsic(emitter, elements, product.noSignedZeros);
  });
}

std::unique_ptr<ArithmeticSequences>
ROCDLLoweringInfo::createArithmeticSequences(const Target &target,
                                             LoweringPhase phase) const {
  return std::make_unique<ROCDLSequences>(target, phase);
}
