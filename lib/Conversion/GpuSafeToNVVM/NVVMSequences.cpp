//===- NVVMSequences.cpp - Shifts and products for NVIDIA -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// PTX's shifts and masks take a 32-bit amount and clamp it to the width:
//
//   %r = gpusafe.shli %x, %n : i32, i32
//
// becomes
//
//   %r = llvm.call_intrinsic "llvm.nvvm.fshl.clamp.i32"(%x, %zero, %n)
//
// Intrinsics are preferred to inline assembly, because LLVM folds and moves
// them.

#include "GpuSafe/Models/ScalarOp.h"
#include "NVVMLoweringInfo.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct NVVMSequences final : ArithmeticSequences {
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

/// Emits a 32-bit amount that shifts as `amount` does. It compares single
/// words, because `opt` turns a 64-bit minimum into a longer sequence.
static Value emitWordAmount(LLVMEmitter &emitter, Value amount) {
  unsigned wordCount = llvm::divideCeil(emitter.width(amount), 32);
  amount = emitter.resize(amount, 32 * wordCount);
  if (wordCount == 1)
    return amount;
  Type i32 = emitter.builder.getI32Type();
  Value words = emitter.bitcast(amount, VectorType::get(wordCount, i32));
  auto extractWord = [&](int32_t i) {
    Value index = emitter.create<LLVM::ConstantOp>(i32, i);
    return emitter.create<LLVM::ExtractElementOp>(words, index);
  };
  Value high = extractWord(1);
  for (unsigned i = 2; i < wordCount; ++i)
    high = emitter.create<LLVM::OrOp>(high, extractWord(i));
  Value fitsInWord = emitter.ult(high, emitter.integer(high, 1));
  Value low = extractWord(0);
  return emitter.select(fitsInWord, low, emitter.integer(low, 64));
}

/// Shifts `high:low` by `amount`, and returns the high word for a left shift
/// and the low word otherwise.
static Value emitClampedFunnelShift(LLVMEmitter &emitter, ShiftKind kind,
                                    Value high, Value low, Value amount) {
  return emitter.createIntrinsicCall(kind == ShiftKind::Left
                                         ? "llvm.nvvm.fshl.clamp.i32"
                                         : "llvm.nvvm.fshr.clamp.i32",
                                     {high, low, amount});
}

/// Emits a clamped shift of `value`, of 32 or 64 bits, by the 32-bit `amount`.
static Value emitRegisterShift(LLVMEmitter &emitter, ShiftKind kind,
                               Value value, Value amount) {
  if (emitter.width(value) == 64) {
    StringRef text = kind == ShiftKind::Left           ? "shl.b64 $0, $1, $2;"
                     : kind == ShiftKind::LogicalRight ? "shr.u64 $0, $1, $2;"
                                                       : "shr.s64 $0, $1, $2;";
    return emitter.createInlineAsm(text, "=l,l,r", {value, amount});
  }
  if (kind == ShiftKind::ArithmeticRight)
    return emitter.createInlineAsm("shr.s32 $0, $1, $2;", "=r,r,r",
                                   {value, amount});
  Value zero = emitter.integer(value, 0);
  return kind == ShiftKind::Left
             ? emitClampedFunnelShift(emitter, kind, value, zero, amount)
             : emitClampedFunnelShift(emitter, kind, zero, value, amount);
}

/// Shifts each 16-bit element of `pair` by its element of `amounts`. The half
/// that no bit of the other can enter is shifted in place, and one `prmt`
/// gathers the results.
static Value emitPackedPairShift(LLVMEmitter &emitter, ShiftKind kind,
                                 Value pair, Value amounts) {
  Type i32 = emitter.builder.getI32Type();
  Value word = emitter.bitcast(pair, i32),
        packedAmounts = emitter.bitcast(amounts, i32);
  Value lowMask = emitter.integer(word, 0xffff);
  Value lowAmount = emitter.bitAnd(packedAmounts, lowMask);
  Value highAmount = emitter.shift(ShiftKind::LogicalRight, packedAmounts,
                                   emitter.integer(packedAmounts, 16));
  Value low = word, high = word;
  if (kind == ShiftKind::Left)
    high = emitter.bitAnd(word, emitter.bitNot(lowMask));
  else
    low = emitter.resize(emitter.resize(word, 16), 32,
                         kind == ShiftKind::ArithmeticRight);
  low = emitRegisterShift(emitter, kind, low, lowAmount);
  high = emitRegisterShift(emitter, kind, high, highAmount);
  Value gathered = emitter.createIntrinsicCall(
      "llvm.nvvm.prmt", {low, high, emitter.integer(word, 0x7610)});
  return emitter.bitcast(gathered, pair.getType());
}

Value NVVMSequences::emitShift(LLVMEmitter &emitter, ShiftKind kind,
                               Value value, Value amount) const {
  unsigned width = emitter.width(value);
  if (width > 64)
    return {};
  // One poison element would poison the register that both elements share.
  Type pair = VectorType::get(2, emitter.builder.getI16Type());
  if (value.getType() == pair && amount.getType() == pair) {
    value = emitter.freeze(value);
    return emitPackedPairShift(emitter, kind, value, emitter.freeze(amount));
  }
  // The plain instruction takes a constant value, and is shared with a bare
  // shift. Before the optimiser, assembly would count as a write to memory.
  if (phase == LoweringPhase::AfterOptimizer && value.getType().isInteger(32) &&
      kind != ShiftKind::ArithmeticRight)
    return emitter.createInlineAsm(
        kind == ShiftKind::Left ? "shl.b32 $0, $1, $2;" : "shr.u32 $0, $1, $2;",
        "=r,r,r", {value, emitWordAmount(emitter, amount)});
  return emitter.mapElements({value, amount}, [&](ArrayRef<Value> elements) {
    Value wide = emitter.resize(elements[0], width > 32 ? 64 : 32,
                                kind == ShiftKind::ArithmeticRight);
    Value shifted = emitRegisterShift(emitter, kind, wide,
                                      emitWordAmount(emitter, elements[1]));
    return emitter.resize(shifted, width);
  });
}

/// The bits that remain are those that a funnel shift in the other direction
/// moves into the other word.
Value NVVMSequences::emitComplementaryShift(LLVMEmitter &emitter,
                                            ShiftKind kind, Value value,
                                            Value keptBitCount) const {
  if (emitter.width(value) != 32)
    return {};
  return emitter.mapElements(
      {value, keptBitCount}, [&](ArrayRef<Value> elements) {
        Value zero = emitter.integer(elements[0], 0),
              amount = emitter.resize(elements[1], 32);
        return kind == ShiftKind::Left
                   ? emitClampedFunnelShift(emitter, ShiftKind::LogicalRight,
                                            elements[0], zero, amount)
                   : emitClampedFunnelShift(emitter, ShiftKind::Left, zero,
                                            elements[0], amount);
      });
}

Value NVVMSequences::emitLowBitsMask(LLVMEmitter &emitter, Value value,
                                     Value count) const {
  unsigned width = emitter.width(value);
  if (width > 64)
    return {};
  std::optional<APInt> constant = getIntConstant(value);
  bool isPlainMask = constant && constant->isAllOnes();
  return emitter.mapElements({value, count}, [&](ArrayRef<Value> elements) {
    Value bits = emitter.resize(elements[0], width > 32 ? 64 : 32);
    Value amount = emitWordAmount(emitter, elements[1]);
    if (width <= 32 && target.ptxVersion >= 76) {
      bits =
          isPlainMask
              ? emitter.createIntrinsicCall("llvm.nvvm.bmsk.clamp",
                                            {emitter.integer(bits, 0), amount})
              : emitter.createIntrinsicCall("llvm.nvvm.zext.clamp",
                                            {bits, amount});
    } else {
      Value ones = emitter.integer(bits, -1);
      Value high = emitRegisterShift(emitter, ShiftKind::Left, ones, amount);
      bits = emitter.bitAnd(bits, emitter.bitNot(high));
    }
    return emitter.resize(bits, width);
  });
}

/// ptxas spends a select on each of two tests, so one test of the smaller
/// magnitude is shorter. `min` ignores NaNs, signalling ones too, but it
/// may flush a denormal.
Value NVVMSequences::emitLegacyProduct(LLVMEmitter &emitter,
                                       const LegacyProduct &product) const {
  if (phase == LoweringPhase::Deferred ||
      !getElementTypeOrSelf(product.lhs).isF32() || !product.keepsDenormals ||
      (product.addend && !product.noSignedZeros))
    return {};
  Value lhs = emitter.create<LLVM::FAbsOp>(product.lhs);
  Value rhs = emitter.create<LLVM::FAbsOp>(product.rhs);
  Value areBothNonZero = emitter.isNonZero(
      emitter.createIntrinsicCall("llvm.minimumnum", {lhs, rhs}));
  if (product.addend)
    return emitter.select(areBothNonZero,
                          emitter.fma(product.lhs, product.rhs, product.addend),
                          product.addend);
  Value ieeeProduct = emitter.fmul(product.lhs, product.rhs);
  return emitter.select(areBothNonZero, ieeeProduct,
                        emitter.floatZero(ieeeProduct));
}

std::unique_ptr<ArithmeticSequences>
NVVMLoweringInfo::createArithmeticSequences(const Target &target,
                                            LoweringPhase phase) const {
  return std::make_unique<NVVMSequences>(target, phase);
}
