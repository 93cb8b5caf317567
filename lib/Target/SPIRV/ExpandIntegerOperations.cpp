//===- ExpandIntegerOperations.cpp - Integer operations for Vulkan --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands the integer operations that the back end lacks or translates
// incorrectly. Vulkan counts and reverses only 32 bits, so other widths are
// processed in words:
//
//   %n = call i64 @llvm.ctpop(i64 %x)
//     becomes
//   %n = zext(add(ctpop(trunc(%x)), ctpop(trunc(lshr(%x, 32)))))

#include "SPIRVPasses.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
class IntegerExpander {
public:
  IntegerExpander(IRBuilderBase &builder, Instruction &instruction)
      : builder(builder), instruction(instruction),
        left(instruction.getOperand(0)), type(left->getType()),
        wordType(type->getWithNewBitWidth(32)),
        width(type->getScalarSizeInBits()) {}

  Value *expand() {
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
      return expandIntrinsic(*call);
    if (width == 1)
      return expandBooleanOperation();
    if (instruction.getOpcode() == Instruction::SRem)
      return expandSignedRemainder();
    return nullptr;
  }

private:
  Value *getRight() const { return instruction.getOperand(1); }
  Value *getWord(uint64_t number) const {
    return ConstantInt::get(wordType, number);
  }
  Value *getAllOnes() const { return Constant::getAllOnesValue(type); }

  // WORKAROUND(spirv-boolean-arithmetic, llvm/llvm-project#209232): Arithmetic
  // on i1 is applied to OpTypeBool, and sitofp converts true to 1.
  Value *expandBooleanOperation() {
    switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
      return builder.CreateXor(left, getRight());
    case Instruction::Mul:
      return builder.CreateAnd(left, getRight());
    // Only one right operand gives a defined result.
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::UDiv:
    case Instruction::SDiv:
      return left;
    case Instruction::URem:
    case Instruction::SRem:
      return Constant::getNullValue(type);
    case Instruction::SIToFP:
    case Instruction::UIToFP:
      return builder.CreateSelect(
          left,
          ConstantFP::get(instruction.getType(),
                          isa<SIToFPInst>(instruction) ? -1.0 : 1.0),
          ConstantFP::getZero(instruction.getType()));
    case Instruction::ICmp: {
      auto &comparison = cast<ICmpInst>(instruction);
      if (comparison.isEquality())
        return nullptr;
      Value *wideLeft = builder.CreateSExt(left, wordType);
      Value *wideRight = builder.CreateSExt(getRight(), wordType);
      return builder.CreateICmp(comparison.getPredicate(), wideLeft, wideRight);
    }
    default:
      return nullptr;
    }
  }

  // WORKAROUND(spirv-signed-remainder, unreported): srem becomes OpSRem, which
  // Vulkan leaves undefined for a negative operand.
  Value *expandSignedRemainder() {
    Value *quotient = builder.CreateSDiv(left, getRight());
    return builder.CreateSub(left, builder.CreateMul(quotient, getRight()));
  }

  /// Returns the 32-bit words of `value`, the least significant first.
  SmallVector<Value *, 2> splitWords(Value *value) {
    SmallVector<Value *, 2> words;
    for (unsigned position = 0; position < width; position += 32)
      words.push_back(builder.CreateZExtOrTrunc(
          position ? builder.CreateLShr(value, position) : value, wordType));
    return words;
  }

  /// Returns the index of the highest or lowest set bit of `value`, as a word,
  /// or -1 if it is zero.
  Value *findSetBit(Value *value, bool isHighest) {
    SmallVector<Value *, 2> words = splitWords(value);
    Value *result = nullptr;
    for (unsigned step : seq<unsigned>(words.size())) {
      unsigned index = isHighest ? step : words.size() - 1 - step;
      Value *position = builder.CreateIntrinsic(
          wordType,
          isHighest ? Intrinsic::spv_firstbituhigh : Intrinsic::spv_firstbitlow,
          words[index]);
      // The instruction gives -1 for zero, which the `or` keeps.
      position = builder.CreateOr(position, uint64_t(32) * index);
      result = result ? builder.CreateSelect(builder.CreateIsNull(words[index]),
                                             result, position)
                      : position;
    }
    return result;
  }

  Value *expandPopulationCount() {
    Value *sum = getWord(0);
    for (Value *word : splitWords(left))
      sum = builder.CreateAdd(
          builder.CreateUnaryIntrinsic(Intrinsic::ctpop, word), sum);
    return builder.CreateZExtOrTrunc(sum, type);
  }

  Value *expandBitReverse() {
    unsigned paddedWidth = alignTo(width, 32);
    Type *paddedType = type->getWithNewBitWidth(paddedWidth);
    Value *result = nullptr;
    for (Value *word : splitWords(left)) {
      Value *reversed = builder.CreateZExt(
          builder.CreateUnaryIntrinsic(Intrinsic::bitreverse, word),
          paddedType);
      result = result
                   ? builder.CreateOr(builder.CreateShl(result, 32), reversed)
                   : reversed;
    }
    return builder.CreateTrunc(builder.CreateLShr(result, paddedWidth - width),
                               type);
  }

  Value *expandByteSwap() {
    Value *result = Constant::getNullValue(type);
    for (unsigned position = 0; position < width; position += 8) {
      Value *byte = builder.CreateAnd(builder.CreateLShr(left, position), 0xff);
      result = builder.CreateOr(builder.CreateShl(byte, width - 8 - position),
                                result);
    }
    return result;
  }

  // WORKAROUND(spirv-funnel-shift, unreported): A funnel shift by 0 shifts the
  // other operand by the whole width.
  Value *expandFunnelShift(bool isLeft) {
    if (width == 1)
      return isLeft ? left : getRight();
    Value *amount = instruction.getOperand(2);
    amount = isPowerOf2_32(width)
                 ? builder.CreateAnd(amount, width - 1)
                 : builder.CreateURem(amount, ConstantInt::get(type, width));
    Value *rest = builder.CreateSub(ConstantInt::get(type, width - 1), amount);
    Value *high = isLeft ? builder.CreateShl(left, amount)
                         : builder.CreateShl(builder.CreateShl(left, 1), rest);
    Value *low =
        isLeft ? builder.CreateLShr(builder.CreateLShr(getRight(), 1), rest)
               : builder.CreateLShr(getRight(), amount);
    return builder.CreateOr(high, low);
  }

  /// Returns the wrapped result of `opcode`, and whether it overflowed.
  // WORKAROUND(spirv-overflow-flags, unreported): smul.with.overflow reports
  // every negative product as an overflow.
  std::pair<Value *, Value *> computeWithOverflow(Instruction::BinaryOps opcode,
                                                  bool isSigned) {
    Value *right = getRight();
    if (opcode == Instruction::Mul) {
      Type *wideType = type->getExtendedType();
      Value *wideLeft = builder.CreateIntCast(left, wideType, isSigned);
      Value *wideRight = builder.CreateIntCast(right, wideType, isSigned);
      Value *product = builder.CreateMul(wideLeft, wideRight);
      Value *result = builder.CreateTrunc(product, type);
      Value *extended = builder.CreateIntCast(result, wideType, isSigned);
      return {result, builder.CreateICmpNE(extended, product)};
    }
    Value *result = builder.CreateBinOp(opcode, left, right);
    if (opcode == Instruction::Shl) {
      Value *restored = isSigned ? builder.CreateAShr(result, right)
                                 : builder.CreateLShr(result, right);
      return {result, builder.CreateICmpNE(restored, left)};
    }
    bool isAdd = opcode == Instruction::Add;
    if (!isSigned)
      return {result, isAdd ? builder.CreateICmpULT(result, left)
                            : builder.CreateICmpULT(left, right)};
    Value *movedAgainstPositive = isAdd ? builder.CreateICmpSLT(result, left)
                                        : builder.CreateICmpSGT(result, left);
    return {result, builder.CreateXor(movedAgainstPositive,
                                      builder.CreateIsNeg(right))};
  }

  Value *expandSaturation(Instruction::BinaryOps opcode, bool isSigned) {
    auto [result, overflowed] = computeWithOverflow(opcode, isSigned);
    Value *limit = opcode == Instruction::Sub ? Constant::getNullValue(type)
                                              : getAllOnes();
    if (isSigned)
      limit = builder.CreateXor(builder.CreateAShr(left, width - 1),
                                APInt::getSignedMaxValue(width));
    return builder.CreateSelect(overflowed, limit, result);
  }

  Value *expandThreeWayComparison(CmpIntrinsic &call) {
    Value *isGreater =
        builder.CreateICmp(call.getGTPredicate(), left, getRight());
    Value *isLess = builder.CreateICmp(call.getLTPredicate(), left, getRight());
    return builder.CreateSelect(isLess,
                                Constant::getAllOnesValue(call.getType()),
                                builder.CreateZExt(isGreater, call.getType()));
  }

  // WORKAROUND(spirv-bit-operations, unreported): Bit counts and reversals are
  // missing, or invalid for widths other than 32.
  Value *expandBitOperation(Intrinsic::ID id) {
    switch (id) {
    case Intrinsic::ctpop:
      return width == 32 ? nullptr : expandPopulationCount();
    case Intrinsic::bitreverse:
      return width == 32 ? nullptr : expandBitReverse();
    case Intrinsic::ctlz:
      return builder.CreateZExtOrTrunc(
          builder.CreateSub(getWord(width - 1), findSetBit(left, true)), type);
    case Intrinsic::cttz:
      return builder.CreateZExtOrTrunc(
          builder.CreateBinaryIntrinsic(
              Intrinsic::umin, findSetBit(left, false), getWord(width)),
          type);
    case Intrinsic::spv_firstbitlow:
    case Intrinsic::spv_firstbituhigh:
      return width == 32 ? nullptr
                         : findSetBit(left, id == Intrinsic::spv_firstbituhigh);
    case Intrinsic::spv_firstbitshigh:
      if (width == 32)
        return nullptr;
      return findSetBit(
          builder.CreateXor(left, builder.CreateAShr(left, width - 1)), true);
    default:
      return nullptr;
    }
  }

  Value *expandIntrinsic(IntrinsicInst &call) {
    if (auto *overflow = dyn_cast<WithOverflowInst>(&call)) {
      auto [result, overflowed] =
          computeWithOverflow(overflow->getBinaryOp(), overflow->isSigned());
      Value *pair = builder.CreateInsertValue(PoisonValue::get(call.getType()),
                                              result, 0);
      return builder.CreateInsertValue(pair, overflowed, 1);
    }
    if (auto *saturating = dyn_cast<SaturatingInst>(&call))
      return expandSaturation(saturating->getBinaryOp(),
                              saturating->isSigned());
    if (auto *comparison = dyn_cast<CmpIntrinsic>(&call))
      return expandThreeWayComparison(*comparison);
    bool hasInstruction =
        width > 1 && isLegalType(type->getScalarType(), call.getDataLayout());
    auto *extremum = dyn_cast<MinMaxIntrinsic>(&call);
    if (extremum && !hasInstruction)
      return builder.CreateSelect(
          builder.CreateICmp(extremum->getPredicate(), left, getRight()), left,
          getRight());
    switch (Intrinsic::ID id = call.getIntrinsicID()) {
    case Intrinsic::abs: {
      if (hasInstruction)
        return nullptr;
      Value *negated = builder.CreateNeg(left);
      return builder.CreateSelect(builder.CreateIsNeg(left), negated, left);
    }
    case Intrinsic::bswap:
      return expandByteSwap();
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return expandFunnelShift(id == Intrinsic::fshl);
    case Intrinsic::sshl_sat:
    case Intrinsic::ushl_sat:
      return expandSaturation(Instruction::Shl, id == Intrinsic::sshl_sat);
    default:
      return expandBitOperation(id);
    }
  }

  IRBuilderBase &builder;
  Instruction &instruction;
  Value *left;
  /// The type of `left`, and that type with 32-bit elements.
  Type *type, *wordType;
  unsigned width;
};
} // namespace

Value *gpusafe_spirv::expandIntegerOperation(IRBuilderBase &builder,
                                             Instruction &instruction) {
  if (!instruction.getNumOperands() ||
      !instruction.getOperand(0)->getType()->isIntOrIntVectorTy())
    return nullptr;
  return IntegerExpander(builder, instruction).expand();
}
