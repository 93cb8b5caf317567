//===- LegalizeIntegers.cpp - Integers of any width in 32-bit limbs -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An integer of an illegal width is held in i32 *limbs*, the least significant
// first. The bits of the last limb that exceed the width are zero.
//
//   %sum = add i40 %a, %b
//     becomes
//   %sum.0 = add i32 %a.0, %b.0
//   %sum.1 = and(add(add(%a.1, %b.1), zext(icmp ult %sum.0, %a.0)), 255)
//
// An instruction without an expansion, such as a load, keeps its types: its
// operands are joined, and its result is split.

#include "SPIRVPasses.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numLimbExpansions, "spirv",
                  "Number of integer operations split into limbs");

namespace {
using Limbs = SmallVector<Value *, 4>;

class IntegerLegalizer {
public:
  explicit IntegerLegalizer(Function &function)
      : function(function), builder(function.getContext()),
        zero(builder.getInt32(0)) {}

  void run() {
    SmallVector<Instruction *> originals;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      for (Instruction &instruction : *block)
        if (isIllegal(&instruction) ||
            any_of(instruction.operand_values(),
                   [&](Value *operand) { return isIllegal(operand); }))
          originals.push_back(&instruction);
    for (Instruction *instruction : originals)
      legalize(*instruction);
    for (Instruction *instruction : originals)
      if (auto *phi = dyn_cast<PHINode>(instruction))
        completePhi(*phi);
  }

private:
  bool isIllegal(Value *value) const {
    return value->getType()->isIntegerTy() &&
           !isLegalType(value->getType(), function.getDataLayout());
  }
  static unsigned getWidth(Value *value) {
    return value->getType()->getScalarSizeInBits();
  }
  static unsigned getLimbCount(unsigned width) { return divideCeil(width, 32); }

  // Most limbs of a wide value are constant zeros.
  Value *emitBinary(Instruction::BinaryOps opcode, Value *left, Value *right) {
    bool isLeftZero = match(left, m_Zero());
    if (!isLeftZero && !match(right, m_Zero()))
      return builder.CreateBinOp(opcode, left, right);
    if (opcode == Instruction::And || opcode == Instruction::Mul ||
        (isLeftZero && Instruction::isShift(opcode)))
      return zero;
    return isLeftZero ? right : left;
  }
  Value *emitOr(Value *left, Value *right) {
    return emitBinary(Instruction::Or, left, right);
  }

  /// Pads or truncates `limbs` to `width` bits.
  Limbs resize(Limbs limbs, unsigned width) {
    limbs.resize(getLimbCount(width), zero);
    if (width % 32)
      limbs.back() = builder.CreateAnd(limbs.back(),
                                       maskTrailingOnes<uint32_t>(width % 32));
    return limbs;
  }

  /// Returns the limbs of an integer of any width, legal or not.
  Limbs getLimbs(Value *value) {
    if (auto found = limbsOf.find(value); found != limbsOf.end())
      return found->second;
    if (isa<UndefValue>(value))
      return Limbs(getLimbCount(getWidth(value)), zero);
    Limbs limbs;
    for (unsigned position = 0; position < getWidth(value); position += 32)
      limbs.push_back(builder.CreateZExtOrTrunc(
          position ? builder.CreateLShr(value, position) : value,
          builder.getInt32Ty()));
    return limbs;
  }

  /// Returns `limbCount` limbs of `value`, extended with its sign.
  Limbs getSignedLimbs(Value *value, unsigned limbCount) {
    Limbs limbs = getLimbs(value);
    if (unsigned padding = -getWidth(value) % 32)
      limbs.back() =
          builder.CreateAShr(builder.CreateShl(limbs.back(), padding), padding);
    if (limbCount > limbs.size())
      limbs.resize(limbCount, builder.CreateAShr(limbs.back(), 31));
    return limbs;
  }

  Value *join(const Limbs &limbs, Type *type) {
    Value *result = builder.CreateZExtOrTrunc(limbs.front(), type);
    for (unsigned index : seq(1u, getLimbCount(type->getIntegerBitWidth())))
      result = builder.CreateOr(
          builder.CreateShl(builder.CreateZExt(limbs[index], type),
                            uint64_t(32) * index),
          result);
    return result;
  }

  /// Returns `value` as an i32 or an i64. It has at most 64 bits.
  Value *promote(Value *value, bool isSigned) {
    unsigned limbCount = getLimbCount(getWidth(value));
    return join(isSigned ? getSignedLimbs(value, limbCount) : getLimbs(value),
                builder.getIntNTy(32 * limbCount));
  }

  /// Adds `addend` to the limbs of `sum` from `index` on.
  void accumulate(Limbs &sum, unsigned index, Value *addend) {
    for (; index < sum.size() && !match(addend, m_Zero()); ++index) {
      bool mayCarry = index + 1 < sum.size() && !match(sum[index], m_Zero());
      sum[index] = emitBinary(Instruction::Add, sum[index], addend);
      addend =
          mayCarry
              ? builder.CreateZExt(builder.CreateICmpULT(sum[index], addend),
                                   builder.getInt32Ty())
              : zero;
    }
  }

  Limbs emitSum(const Limbs &left, const Limbs &right, bool isSubtraction) {
    Instruction::BinaryOps opcode =
        isSubtraction ? Instruction::Sub : Instruction::Add;
    Limbs result;
    Value *carry = zero;
    for (const auto &[index, x, y] : enumerate(left, right)) {
      Value *partial = builder.CreateBinOp(opcode, x, y);
      result.push_back(index ? builder.CreateBinOp(opcode, partial, carry)
                             : partial);
      Value *first = isSubtraction ? builder.CreateICmpULT(x, y)
                                   : builder.CreateICmpULT(partial, x);
      Value *second = isSubtraction
                          ? builder.CreateICmpULT(partial, carry)
                          : builder.CreateICmpULT(result.back(), partial);
      carry = builder.CreateZExt(builder.CreateOr(first, second),
                                 builder.getInt32Ty());
    }
    return result;
  }

  Value *emitHighProduct(Value *x, Value *y) {
    Value *xLow = builder.CreateAnd(x, 0xffff),
          *xHigh = builder.CreateLShr(x, 16);
    Value *yLow = builder.CreateAnd(y, 0xffff),
          *yHigh = builder.CreateLShr(y, 16);
    Value *carry = builder.CreateLShr(builder.CreateMul(xLow, yLow), 16);
    Value *first = builder.CreateAdd(builder.CreateMul(xHigh, yLow), carry);
    carry = builder.CreateAnd(first, 0xffff);
    Value *second = builder.CreateAdd(builder.CreateMul(xLow, yHigh), carry);
    Value *high = builder.CreateMul(xHigh, yHigh);
    high = builder.CreateAdd(high, builder.CreateLShr(first, 16));
    return builder.CreateAdd(high, builder.CreateLShr(second, 16));
  }

  Limbs emitProduct(const Limbs &left, const Limbs &right) {
    Limbs result(left.size(), zero);
    for (auto [i, x] : enumerate(left)) {
      for (auto [j, y] : enumerate(ArrayRef(right).drop_back(i))) {
        if (match(x, m_Zero()) || match(y, m_Zero()))
          continue;
        accumulate(result, i + j, builder.CreateMul(x, y));
        if (i + j + 1 < result.size())
          accumulate(result, i + j + 1, emitHighProduct(x, y));
      }
    }
    return result;
  }

  Limbs emitShift(Instruction &shift) {
    unsigned count = getLimbCount(getWidth(&shift));
    bool isLeft = shift.getOpcode() == Instruction::Shl;
    bool isSigned = shift.getOpcode() == Instruction::AShr;
    Limbs limbs = isSigned ? getSignedLimbs(shift.getOperand(0), count)
                           : getLimbs(shift.getOperand(0));
    Value *amount = getLimbs(shift.getOperand(1)).front();
    if (count == 1)
      return {builder.CreateBinOp(Instruction::BinaryOps(shift.getOpcode()),
                                  limbs.front(), amount)};
    Value *fill = isSigned ? builder.CreateAShr(limbs.back(), 31) : zero;
    // From here on, bits move towards index 0.
    if (isLeft)
      std::ranges::reverse(limbs);
    auto getLimb = [&](unsigned index) {
      return index < count ? limbs[index] : fill;
    };
    for (unsigned distance = 1; distance < count; distance *= 2) {
      Value *moves = builder.CreateIsNotNull(
          builder.CreateAnd(amount, uint64_t(32) * distance));
      for (unsigned index : seq(count))
        limbs[index] =
            emitSelect(moves, getLimb(index + distance), limbs[index]);
    }
    Instruction::BinaryOps forward =
        isLeft ? Instruction::Shl : Instruction::LShr;
    Instruction::BinaryOps backward =
        isLeft ? Instruction::LShr : Instruction::Shl;
    Value *bitCount = builder.CreateAnd(amount, 31);
    Value *rest = builder.CreateXor(bitCount, 31);
    for (unsigned index : seq(match(bitCount, m_Zero()) ? 0 : count)) {
      Value *incoming =
          emitBinary(backward, getLimb(index + 1), builder.getInt32(1));
      incoming = emitBinary(backward, incoming, rest);
      limbs[index] =
          emitOr(emitBinary(forward, limbs[index], bitCount), incoming);
    }
    if (isLeft)
      std::ranges::reverse(limbs);
    return limbs;
  }

  Value *emitSelect(Value *condition, Value *ifTrue, Value *ifFalse) {
    if (auto *constant = dyn_cast<ConstantInt>(condition))
      return constant->isOne() ? ifTrue : ifFalse;
    return builder.CreateSelect(condition, ifTrue, ifFalse);
  }

  /// Returns no limbs for a division of more than 64 bits.
  Limbs emitBinaryOperator(BinaryOperator &operation) {
    Instruction::BinaryOps opcode = operation.getOpcode();
    if (operation.isShift())
      return emitShift(operation);
    if (operation.isIntDivRem()) {
      if (getWidth(&operation) > 64)
        return {};
      bool isSigned =
          opcode == Instruction::SDiv || opcode == Instruction::SRem;
      Value *dividend = promote(operation.getOperand(0), isSigned);
      Value *divisor = promote(operation.getOperand(1), isSigned);
      return getLimbs(builder.CreateBinOp(opcode, dividend, divisor));
    }
    Limbs left = getLimbs(operation.getOperand(0));
    Limbs right = getLimbs(operation.getOperand(1));
    if (opcode == Instruction::Mul)
      return emitProduct(left, right);
    if (!operation.isBitwiseLogicOp())
      return emitSum(left, right, opcode == Instruction::Sub);
    for (auto [x, y] : zip(left, right))
      x = emitBinary(opcode, x, y);
    return left;
  }

  Value *emitComparison(ICmpInst &comparison) {
    auto getOperandLimbs = [&](unsigned index) {
      Value *operand = comparison.getOperand(index);
      return comparison.isSigned() ? getSignedLimbs(operand, 0)
                                   : getLimbs(operand);
    };
    Limbs left = getOperandLimbs(0), right = getOperandLimbs(1);
    // The most significant limb that differs decides.
    Value *result = nullptr;
    for (const auto &[index, x, y] : enumerate(left, right)) {
      Value *byLimb = builder.CreateICmp(
          index + 1 == left.size() ? comparison.getPredicate()
                                   : comparison.getUnsignedPredicate(),
          x, y);
      result = result ? emitSelect(builder.CreateICmpEQ(x, y), result, byLimb)
                      : byLimb;
    }
    return result;
  }

  /// Returns the limbs of an integer result, or none if there is no expansion.
  Limbs computeLimbs(Instruction &instruction) {
    unsigned count = getLimbCount(getWidth(&instruction));
    Limbs limbs;
    if (isa<PHINode>(instruction)) {
      while (limbs.size() < count)
        limbs.push_back(builder.CreatePHI(builder.getInt32Ty(), 2));
      return limbs;
    }
    if (auto *operation = dyn_cast<BinaryOperator>(&instruction))
      return emitBinaryOperator(*operation);
    Value *first =
        instruction.getNumOperands() ? instruction.getOperand(0) : nullptr;
    switch (instruction.getOpcode()) {
    case Instruction::Freeze:
      for (Value *limb : getLimbs(first))
        limbs.push_back(builder.CreateFreeze(limb));
      return limbs;
    case Instruction::Trunc:
    case Instruction::ZExt:
      return getLimbs(first);
    case Instruction::SExt:
      return getSignedLimbs(first, count);
    case Instruction::Select:
      limbs = getLimbs(instruction.getOperand(1));
      for (auto [x, y] : zip(limbs, getLimbs(instruction.getOperand(2))))
        x = emitSelect(first, x, y);
      return limbs;
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      if (count > 2)
        return {};
      return getLimbs(
          builder.CreateCast(cast<CastInst>(instruction).getOpcode(), first,
                             builder.getIntNTy(32 * count)));
    case Instruction::BitCast:
      return splitFloat(first);
    default:
      return {};
    }
  }

  /// Returns the bits of a half or a double without an i16 or an i64.
  Limbs splitFloat(Value *value) {
    if (value->getType()->isHalfTy())
      return {builder.CreateBitCast(builder.CreateVectorSplat(2, value),
                                    builder.getInt32Ty())};
    if (!value->getType()->isDoubleTy())
      return {};
    Value *words = builder.CreateBitCast(
        value, FixedVectorType::get(builder.getInt32Ty(), 2));
    Value *low = builder.CreateExtractElement(words, zero);
    return {low, builder.CreateExtractElement(words, builder.getInt32(1))};
  }

  Value *joinFloat(const Limbs &limbs, Type *type) {
    if (type->isHalfTy())
      return builder.CreateExtractElement(
          builder.CreateBitCast(limbs.front(), FixedVectorType::get(type, 2)),
          zero);
    if (!type->isDoubleTy())
      return nullptr;
    Value *words =
        PoisonValue::get(FixedVectorType::get(builder.getInt32Ty(), 2));
    for (auto [index, limb] : enumerate(limbs))
      words = builder.CreateInsertElement(words, limb, builder.getInt32(index));
    return builder.CreateBitCast(words, type);
  }

  /// Returns the result of an instruction whose only illegal types are those of
  /// its operands, or null if there is no expansion.
  Value *computeLegalResult(Instruction &instruction) {
    Value *first = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
    case Instruction::ICmp:
      return emitComparison(cast<ICmpInst>(instruction));
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt: {
      Limbs limbs = computeLimbs(instruction);
      limbs.resize(getLimbCount(getWidth(&instruction)), zero);
      return join(limbs, instruction.getType());
    }
    case Instruction::SIToFP:
    case Instruction::UIToFP:
      if (getWidth(first) > 64)
        return nullptr;
      return builder.CreateCast(cast<CastInst>(instruction).getOpcode(),
                                promote(first, isa<SIToFPInst>(instruction)),
                                instruction.getType());
    case Instruction::BitCast:
      return joinFloat(getLimbs(first), instruction.getType());
    default:
      return nullptr;
    }
  }

  void legalize(Instruction &instruction) {
    builder.SetInsertPoint(&instruction);
    if (!isIllegal(&instruction)) {
      if (Value *result = computeLegalResult(instruction))
        return instruction.replaceAllUsesWith(result);
    } else if (Limbs limbs = computeLimbs(instruction); !limbs.empty()) {
      ++numLimbExpansions;
      GPUSAFE_DEBUG("spirv")
          << "split into " << limbs.size() << " limbs:" << instruction;
      limbsOf[&instruction] = isa<PHINode>(instruction)
                                  ? limbs
                                  : resize(limbs, getWidth(&instruction));
      return;
    }
    for (Use &operand : instruction.operands())
      if (limbsOf.contains(operand))
        operand.set(join(limbsOf[operand], operand->getType()));
  }

  void completePhi(PHINode &phi) {
    DenseMap<BasicBlock *, Limbs> incoming;
    for (auto [block, value] : zip(phi.blocks(), phi.incoming_values())) {
      builder.SetInsertPoint(block->getTerminator());
      if (!incoming.contains(block))
        incoming[block] = getLimbs(value);
      for (auto [limb, limbValue] : zip(limbsOf[&phi], incoming[block]))
        cast<PHINode>(limb)->addIncoming(limbValue, block);
    }
  }

  Function &function;
  IRBuilder<> builder;
  Value *zero;
  DenseMap<Value *, Limbs> limbsOf;
};
} // namespace

// WORKAROUND(spirv-integer-widths, unreported): An integer of a width other
// than 8, 16, 32 or 64 is widened without masking its results.
void LegalizeIntegersPass::rewrite(Function &function) {
  IntegerLegalizer(function).run();
}
