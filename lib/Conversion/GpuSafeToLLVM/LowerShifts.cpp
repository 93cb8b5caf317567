//===- LowerShifts.cpp - Lowers clamped shifts ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A shift by at least the bit width gives 0, or the sign bits. The portable
// code is
//
//   gpusafe.shli %x, %n    ->   %n < width ? %x << %n : 0
//   gpusafe.shrsi %x, %n   ->   %x >> umin(%n, width - 1)
//
// Two idioms are lowered as a whole, because targets have shorter sequences for
// them: a mask of the low `%n` bits, and a shift by `width - %n`.

#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafeLowering.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the narrowest value that shifts `width` bits as `amount` does.
static Value stripExtensions(Value amount, unsigned width,
                             unsigned indexWidth) {
  for (;;) {
    ScalarOp cast = ScalarOp::match(amount);
    if (cast.opcode != Opcode::CastUnsigned &&
        cast.opcode != Opcode::CastSigned)
      return amount;
    unsigned sourceWidth = getIntWidth(cast.operands[0].getType(), indexWidth);
    // A negative amount is too large both before and after a sign extension.
    if (sourceWidth >= getIntWidth(amount.getType(), indexWidth) ||
        (cast.opcode == Opcode::CastSigned &&
         sourceWidth <= llvm::Log2_32_Ceil(width)))
      return amount;
    amount = cast.operands[0];
  }
}

static bool canUseTargetSequence(const ArithmeticSequences &sequences,
                                 Value value, Value amount) {
  return sequences.target.isGPU() &&
         sequences.phase != LoweringPhase::Deferred && !isScalable(value) &&
         !getIntConstant(amount);
}

/// Emits the clamped shift of `value` by `amount`. `keptBitCount` is null, or
/// the `n` of an amount that is `width - n`.
static Value emitShift(LLVMEmitter &emitter,
                       const ArithmeticSequences &sequences, ShiftKind kind,
                       Value value, Value amount, Value keptBitCount) {
  Value targetResult;
  if (canUseTargetSequence(sequences, value, amount)) {
    bool isLogical = kind != ShiftKind::ArithmeticRight;
    Value frozen = isLogical ? emitter.freeze(value) : value;
    if (keptBitCount && isLogical)
      targetResult =
          sequences.emitComplementaryShift(emitter, kind, frozen, keptBitCount);
    if (!targetResult)
      targetResult = sequences.emitShift(emitter, kind, frozen, amount);
  }
  auto emitGuard = [&] { return semantics::isInRange(emitter, value, amount); };
  return sequences.selectSequence(emitter, targetResult, emitGuard, [&] {
    if (!keptBitCount || kind == ShiftKind::ArithmeticRight)
      return semantics::shift(emitter, kind, value, amount);
    // In this form LLVM can still find a funnel shift.
    Value keepsNoBits =
        emitter.ult(keptBitCount, emitter.integer(keptBitCount, 1));
    Value shifted = emitter.shift(kind, value,
                                  emitter.resize(amount, emitter.width(value)));
    return emitter.select(keepsNoBits, emitter.integer(value, 0), shifted);
  });
}

static Value emitLowBits(LLVMEmitter &emitter,
                         const ArithmeticSequences &sequences, Value value,
                         Value count) {
  Value targetResult;
  if (canUseTargetSequence(sequences, value, count))
    targetResult = sequences.emitLowBitsMask(emitter, value, count);
  // The select comes last, so that x86 can still match the mask as `bzhi`.
  auto emitGuard = [&] { return semantics::isInRange(emitter, value, count); };
  return sequences.selectSequence(emitter, targetResult, emitGuard, [&] {
    Value high = emitter.shift(ShiftKind::Left, emitter.integer(value, -1),
                               emitter.resize(count, emitter.width(value)));
    Value low = emitter.bitAnd(value, emitter.bitNot(high));
    return emitter.select(emitGuard(), low, value);
  });
}

/// Whether the only user of the left shift `shift` computes `(1 << n) - 1` or
/// `~(-1 << n)`.
static bool feedsLowMask(Operation *shift) {
  std::optional<APInt> shifted = getIntConstant(shift->getOperand(0));
  if (!shifted || !shift->hasOneUse())
    return false;
  OpOperand &use = *shift->use_begin();
  if (use.getOwner()->getNumResults() != 1)
    return false;
  ScalarOp user = ScalarOp::match(use.getOwner()->getResult(0));
  if (user.operands.size() != 2)
    return false;
  std::optional<APInt> other =
      getIntConstant(user.operands[1 - use.getOperandNumber()]);
  if (!other)
    return false;
  if (user.opcode == Opcode::Sub)
    return shifted->isOne() && other->isOne() && use.getOperandNumber() == 0;
  return other->isAllOnes() &&
         ((user.opcode == Opcode::Add && shifted->isOne()) ||
          (user.opcode == Opcode::Xor && shifted->isAllOnes()));
}

static void replaceSingleResultOp(Operation *op, Value value) {
  op->getResult(0).replaceAllUsesWith(value);
  op->erase();
}

/// Replaces `shift` and its user, which compute a mask of the low `count` bits,
/// together with an `and` that is the only user of that mask.
static void lowerLowMask(Operation *shift, Value count,
                         const ArithmeticSequences &sequences,
                         unsigned indexWidth) {
  Operation *mask = *shift->user_begin();
  Operation *lastOp = mask;
  Value value;
  if (mask->hasOneUse()) {
    OpOperand &use = *mask->use_begin();
    Operation *user = use.getOwner();
    // In another block the `and` may run more often than the mask.
    if (user->getNumResults() == 1 && user->getBlock() == mask->getBlock() &&
        ScalarOp::match(user->getResult(0)).opcode == Opcode::And) {
      lastOp = user;
      value = user->getOperand(1 - use.getOperandNumber());
    }
  }
  LLVMEmitter emitter(lastOp, indexWidth);
  Value like = value ? value : shift->getOperand(0);
  replaceSingleResultOp(
      lastOp,
      emitter.mapOnLLVMTypes(
          {like, count}, like.getType(), [&](ArrayRef<Value> llvmOperands) {
            Value bits =
                value ? llvmOperands[0] : emitter.integer(llvmOperands[0], -1);
            return emitLowBits(emitter, sequences, bits, llvmOperands[1]);
          }));
  if (lastOp != mask)
    mask->erase();
  shift->erase();
}

void gpusafe::lowerShift(Operation *op, const ArithmeticSequences &sequences,
                         unsigned indexWidth) {
  ShiftKind kind = ScalarOp::match(op->getResult(0)).shiftKind;
  Value value = op->getOperand(0);
  unsigned width = getIntWidth(value.getType(), indexWidth);
  Value amount = stripExtensions(op->getOperand(1), width, indexWidth);
  if (kind == ShiftKind::Left && feedsLowMask(op))
    return lowerLowMask(op, amount, sequences, indexWidth);

  SmallVector<Value> operands = {value, amount};
  ScalarOp difference = ScalarOp::match(amount);
  if (difference.noUnsignedWrap) {
    std::optional<APInt> minuend = getIntConstant(difference.operands[0]);
    if (minuend && *minuend == width)
      operands.push_back(difference.operands[1]);
  }
  LLVMEmitter emitter(op, indexWidth);
  replaceSingleResultOp(
      op, emitter.mapOnLLVMTypes(
              operands, value.getType(), [&](ArrayRef<Value> llvmOperands) {
                return emitShift(
                    emitter, sequences, kind, llvmOperands[0], llvmOperands[1],
                    llvmOperands.size() == 3 ? llvmOperands[2] : Value());
              }));
}
