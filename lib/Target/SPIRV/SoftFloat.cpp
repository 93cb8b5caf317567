//===- SoftFloat.cpp - Correctly rounded operations in integers -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Vulkan allows an error of 2.5 ULP in a division and more in a square root,
// defines a remainder as x - y * trunc(x / y), and need not fuse Fma. These
// functions give IEEE 754's results, denormals included, on any device:
//
//   %q = fdiv float %a, %b
//     becomes
//   %q = call float @gpusafe.divide.float(float %a, float %b)
//
// Each unpacks its operands to `significand * 2^exponent`, computes at least
// two more bits than the precision and a sticky bit, and rounds once.

#include "SoftFloat.h"
#include "Pointers.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
struct UnpackedFloat {
  /// The encoding without its sign, in the container type.
  Value *magnitude;
  /// The highest set bit is bit `precision - 1`, unless the value is zero.
  Value *significand;
  /// An i32, the weight of bit 0 of the significand.
  Value *exponent;
  Value *isNegative, *isZero, *isInfinite, *isNaN;
};

/// Emits integer code for one format. The *container* is i64 for double, and
/// i32 for float and half.
class SoftFloatEmitter {
public:
  SoftFloatEmitter(IRBuilderBase &builder, Type *type)
      : b(builder), type(type),
        precision(APFloat::semanticsPrecision(type->getFltSemantics())),
        bias(APFloat::semanticsMaxExponent(type->getFltSemantics())),
        formatWidth(type->getScalarSizeInBits()),
        containerWidth(std::max(formatWidth, 32u)),
        container(b.getIntNTy(containerWidth)) {}

  Value *emitDivide(Value *dividend, Value *divisor) {
    UnpackedFloat x = unpack(dividend), y = unpack(divisor);
    Value *denominator = makeNonZero(y.significand);
    Value *quotient = getConstant(0), *remainder = x.significand;
    int fractionBits = precision + 2;
    for (int left = fractionBits; left > 0; left -= getSpareBits()) {
      unsigned step = std::min(left, getSpareBits());
      Value *numerator = b.CreateShl(remainder, step);
      Value *digit = b.CreateUDiv(numerator, denominator);
      remainder = b.CreateSub(numerator, b.CreateMul(digit, denominator));
      quotient = b.CreateAdd(b.CreateShl(quotient, step), digit);
    }
    Value *exponent =
        addConstant(b.CreateSub(x.exponent, y.exponent), -fractionBits);
    Value *result = round(setSticky(quotient, remainder), exponent);
    result = b.CreateSelect(y.isInfinite, getConstant(0), result);
    result = b.CreateSelect(b.CreateOr(x.isInfinite, y.isZero), getInfinity(),
                            result);
    Value *isNaN =
        b.CreateOr({x.isNaN, y.isNaN, b.CreateAnd(x.isZero, y.isZero),
                    b.CreateAnd(x.isInfinite, y.isInfinite)});
    return pack(b.CreateXor(x.isNegative, y.isNegative), result, isNaN);
  }

  Value *emitRemainder(Value *dividend, Value *divisor) {
    UnpackedFloat x = unpack(dividend), y = unpack(divisor);
    Value *modulus = makeNonZero(y.significand);
    Value *distance = clamp(b.CreateSub(x.exponent, y.exponent), 0, 4 * bias);
    Value *remainder =
        emitLoop({x.significand, distance}, [&](MutableArrayRef<Value *>
                                                    state) {
          Value *step = clamp(state[1], 0, getSpareBits());
          Value *shifted = b.CreateShl(state[0], b.CreateZExt(step, container));
          state[0] = b.CreateURem(shifted, modulus);
          state[1] = b.CreateSub(state[1], step);
          return b.CreateIsNotNull(state[1]);
        }).front();
    Value *result = round(remainder, y.exponent);
    result = b.CreateSelect(b.CreateICmpULT(x.magnitude, y.magnitude),
                            x.magnitude, result);
    return pack(x.isNegative, result,
                b.CreateOr({x.isNaN, y.isNaN, x.isInfinite, y.isZero}));
  }

  Value *emitSquareRoot(Value *operand) {
    UnpackedFloat x = unpack(operand);
    // Each iteration takes two bits from the top of the radicand, whose
    // exponent must be even, and gives one bit of the root.
    int pairCount = precision / 2 + 1, iterationCount = precision + 3;
    Value *shift =
        addConstant(b.CreateAnd(x.exponent, 1), containerWidth - 2 * pairCount);
    Value *radicand =
        b.CreateShl(x.significand, b.CreateZExt(shift, container));
    SmallVector<Value *> last = emitLoop(
        {getConstant(0), getConstant(0), radicand, b.getInt32(iterationCount)},
        [&](MutableArrayRef<Value *> state) {
          Value *&root = state[0], *&remainder = state[1];
          Value *pair = b.CreateLShr(state[2], containerWidth - 2);
          remainder = b.CreateOr(b.CreateShl(remainder, 2), pair);
          Value *trial = b.CreateOr(b.CreateShl(root, 2), 1);
          Value *fits = b.CreateICmpUGE(remainder, trial);
          remainder =
              b.CreateSelect(fits, b.CreateSub(remainder, trial), remainder);
          root = b.CreateShl(root, 1);
          root = b.CreateOr(root, b.CreateZExt(fits, container));
          state[2] = b.CreateShl(state[2], 2);
          state[3] = addConstant(state[3], -1);
          return b.CreateIsNotNull(state[3]);
        });
    Value *exponent =
        addConstant(b.CreateAShr(x.exponent, 1), pairCount - iterationCount);
    Value *result = round(setSticky(last[0], last[1]), exponent);
    result = b.CreateSelect(x.isInfinite, getInfinity(), result);
    Value *isBelowZero = b.CreateAnd(x.isNegative, b.CreateNot(x.isZero));
    return pack(x.isNegative, result, b.CreateOr(x.isNaN, isBelowZero));
  }

  Value *emitFusedMultiplyAdd(Value *left, Value *right, Value *addend) {
    UnpackedFloat x = unpack(left), y = unpack(right), z = unpack(addend);
    // Both terms start just below the two highest bits of `wide`. Their low
    // zeros keep the sum exact whenever it cancels.
    int wideWidth = 2 * formatWidth;
    Type *wide = b.getIntNTy(wideWidth);
    int productShift = wideWidth - 2 - 2 * precision;
    int addendShift = wideWidth - 2 - precision;
    Value *product = b.CreateZExt(x.significand, wide);
    product = b.CreateMul(product, b.CreateZExt(y.significand, wide));
    product = b.CreateShl(product, productShift);
    Value *term = b.CreateShl(b.CreateZExt(z.significand, wide), addendShift);
    Value *productExponent =
        addConstant(b.CreateAdd(x.exponent, y.exponent), -productShift);
    Value *termExponent = addConstant(z.exponent, -addendShift);
    Value *isProductZero = b.CreateOr(x.isZero, y.isZero);
    productExponent =
        b.CreateSelect(isProductZero, termExponent, productExponent);
    termExponent = b.CreateSelect(z.isZero, productExponent, termExponent);
    Value *exponent =
        b.CreateBinaryIntrinsic(Intrinsic::smax, productExponent, termExponent);
    product = shiftRightSticky(product, b.CreateSub(exponent, productExponent));
    term = shiftRightSticky(term, b.CreateSub(exponent, termExponent));

    Value *isProductNegative = b.CreateXor(x.isNegative, y.isNegative);
    Value *subtracts = b.CreateXor(isProductNegative, z.isNegative);
    Value *sum = b.CreateAdd(
        product, b.CreateSelect(subtracts, b.CreateNeg(term), term));
    Value *isNegative = b.CreateXor(isProductNegative, b.CreateIsNeg(sum));
    Value *isZeroNegative = b.CreateAnd(isProductNegative, z.isNegative);
    isNegative =
        b.CreateSelect(b.CreateIsNull(sum), isZeroNegative, isNegative);
    Value *result = round(
        b.CreateBinaryIntrinsic(Intrinsic::abs, sum, b.getFalse()), exponent);

    Value *isProductInfinite = b.CreateOr(x.isInfinite, y.isInfinite);
    result = b.CreateSelect(b.CreateOr(isProductInfinite, z.isInfinite),
                            getInfinity(), result);
    isNegative = b.CreateSelect(z.isInfinite, z.isNegative, isNegative);
    isNegative =
        b.CreateSelect(isProductInfinite, isProductNegative, isNegative);
    Value *isNaN =
        b.CreateOr({x.isNaN, y.isNaN, z.isNaN,
                    b.CreateAnd(isProductInfinite, isProductZero),
                    b.CreateAnd({isProductInfinite, z.isInfinite, subtracts})});
    return pack(isNegative, result, isNaN);
  }

  Value *emitScale(Value *operand, Value *exponent) {
    UnpackedFloat x = unpack(operand);
    return repack(
        x, b.CreateAdd(x.exponent, clamp(exponent, -4 * bias, 4 * bias)));
  }

  Value *emitFraction(Value *operand) {
    return repack(unpack(operand), b.getInt32(-precision));
  }

  Value *emitExponent(Value *operand) {
    UnpackedFloat x = unpack(operand);
    Value *isSpecial = b.CreateOr({x.isZero, x.isInfinite, x.isNaN});
    return b.CreateSelect(isSpecial, b.getInt32(0),
                          addConstant(x.exponent, precision));
  }

  /// Converts `operand` from a wider format to this one.
  Value *emitTruncate(Value *operand) {
    UnpackedFloat x = SoftFloatEmitter(b, operand->getType()).unpack(operand);
    return repack(x, x.exponent);
  }

private:
  Value *getConstant(uint64_t number) const {
    return ConstantInt::get(container, number);
  }
  Value *getInfinity() const {
    return getConstant((2 * uint64_t(bias) + 1) << (precision - 1));
  }
  /// Returns how far a significand can be shifted left in its container.
  int getSpareBits() const { return int(containerWidth) - precision; }

  Value *addConstant(Value *value, int number) {
    return b.CreateAdd(value, ConstantInt::getSigned(value->getType(), number));
  }

  Value *clamp(Value *value, int low, int high) {
    value = b.CreateBinaryIntrinsic(Intrinsic::smax, value, b.getInt32(low));
    return b.CreateBinaryIntrinsic(Intrinsic::smin, value, b.getInt32(high));
  }

  /// A division by zero is undefined behaviour even if its result is unused.
  Value *makeNonZero(Value *significand) {
    return b.CreateOr(significand, uint64_t(1) << (precision - 1));
  }

  /// Returns the leading zeros of `value` as an i32, less than its width.
  Value *countLeadingZeros(Value *value) {
    Value *count = b.CreateBinaryIntrinsic(Intrinsic::ctlz,
                                           b.CreateOr(value, 1), b.getFalse());
    return b.CreateTrunc(count, b.getInt32Ty());
  }

  /// Sets bit 0 of `value` if `discarded` is not zero.
  Value *setSticky(Value *value, Value *discarded) {
    return b.CreateOr(
        value, b.CreateZExt(b.CreateIsNotNull(discarded), value->getType()));
  }

  /// `amount` is any non-negative i32. The highest bit of `value` may be set.
  Value *shiftRightSticky(Value *value, Value *amount) {
    int width = int(value->getType()->getIntegerBitWidth());
    amount = b.CreateZExt(clamp(amount, 0, width - 1), value->getType());
    Value *shifted = b.CreateLShr(value, amount);
    return setSticky(shifted, b.CreateXor(b.CreateShl(shifted, amount), value));
  }

  /// Emits a loop whose `body` updates the state, and returns whether to
  /// repeat.
  SmallVector<Value *>
  emitLoop(ArrayRef<Value *> initialState,
           function_ref<Value *(MutableArrayRef<Value *>)> body) {
    BasicBlock *entry = b.GetInsertBlock();
    auto *loop = BasicBlock::Create(b.getContext(), "", entry->getParent());
    auto *exit = BasicBlock::Create(b.getContext(), "", entry->getParent());
    b.CreateBr(loop);
    b.SetInsertPoint(loop);
    SmallVector<Value *> state;
    for (Value *initial : initialState) {
      PHINode *phi = b.CreatePHI(initial->getType(), 2);
      phi->addIncoming(initial, entry);
      state.push_back(phi);
    }
    b.CreateCondBr(body(state), loop, exit);
    for (auto [phi, next] : zip(loop->phis(), state))
      phi.addIncoming(next, loop);
    b.SetInsertPoint(exit);
    return state;
  }

  UnpackedFloat unpack(Value *value) {
    Value *bits = b.CreateZExt(b.CreateBitCast(value, b.getIntNTy(formatWidth)),
                               container);
    UnpackedFloat x;
    x.magnitude =
        b.CreateAnd(bits, maskTrailingOnes<uint64_t>(formatWidth - 1));
    x.isNegative = b.CreateICmpNE(x.magnitude, bits);
    x.isZero = b.CreateIsNull(x.magnitude);
    x.isInfinite = b.CreateICmpEQ(x.magnitude, getInfinity());
    x.isNaN = b.CreateICmpUGT(x.magnitude, getInfinity());
    // The implicit bit is the 1 that a normal exponent field keeps.
    Value *field =
        b.CreateTrunc(b.CreateLShr(x.magnitude, precision - 1), b.getInt32Ty());
    Value *scale =
        b.CreateBinaryIntrinsic(Intrinsic::usub_sat, field, b.getInt32(1));
    Value *significand =
        b.CreateSub(x.magnitude,
                    b.CreateShl(b.CreateZExt(scale, container), precision - 1));
    Value *shift = addConstant(countLeadingZeros(significand), -getSpareBits());
    x.significand = b.CreateShl(significand, b.CreateZExt(shift, container));
    x.exponent = addConstant(b.CreateSub(scale, shift), 2 - bias - precision);
    return x;
  }

  /// Returns the magnitude that is nearest to `significand * 2^exponent`, and
  /// even in a tie. `significand` is at least as wide as the container.
  Value *round(Value *significand, Value *exponent) {
    int width = int(significand->getType()->getIntegerBitWidth());
    Value *isZero = b.CreateIsNull(significand);
    Value *zeroCount = countLeadingZeros(significand);
    Value *normalized = b.CreateShl(
        significand, b.CreateZExt(zeroCount, significand->getType()));
    // The exponent field less 1, which is negative for a denormal.
    Value *scale =
        addConstant(b.CreateSub(exponent, zeroCount), width - 2 + bias);
    Value *amount =
        addConstant(clamp(b.CreateNeg(scale), 0, width), width - precision - 2);
    Value *extended =
        b.CreateTrunc(shiftRightSticky(normalized, amount), container);
    // Bits 1 and 0 are the rounding bit and the sticky bit.
    Value *isOdd = b.CreateAnd(b.CreateLShr(extended, 2), 1);
    Value *rounded =
        b.CreateLShr(addConstant(b.CreateAdd(extended, isOdd), 1), 2);
    Value *field = b.CreateZExt(clamp(scale, 0, 2 * bias), container);
    Value *magnitude = b.CreateAdd(b.CreateShl(field, precision - 1), rounded);
    magnitude =
        b.CreateBinaryIntrinsic(Intrinsic::umin, magnitude, getInfinity());
    return b.CreateSelect(isZero, getConstant(0), magnitude);
  }

  Value *pack(Value *isNegative, Value *magnitude, Value *isNaN) {
    Value *sign =
        b.CreateShl(b.CreateZExt(isNegative, container), formatWidth - 1);
    Value *quietNaN = b.CreateOr(getInfinity(), uint64_t(1) << (precision - 2));
    Value *bits = b.CreateSelect(isNaN, quietNaN, b.CreateOr(magnitude, sign));
    return b.CreateBitCast(b.CreateTrunc(bits, b.getIntNTy(formatWidth)), type);
  }

  /// Returns `x` with another exponent.
  Value *repack(const UnpackedFloat &x, Value *exponent) {
    Value *result = round(x.significand, exponent);
    return pack(x.isNegative,
                b.CreateSelect(x.isInfinite, getInfinity(), result), x.isNaN);
  }

  IRBuilderBase &b;
  Type *type;
  int precision, bias;
  unsigned formatWidth, containerWidth;
  Type *container;
};
} // namespace

static StringRef getOperationName(SoftFloatOperation operation) {
  constexpr StringLiteral names[] = {"divide",   "remainder", "sqrt",
                                     "fma",      "scale",     "fraction",
                                     "exponent", "truncate"};
  return names[to_underlying(operation)];
}

static Value *emitBody(IRBuilderBase &builder, SoftFloatOperation operation,
                       Function &function) {
  using enum SoftFloatOperation;
  Value *first = function.getArg(0);
  SoftFloatEmitter emitter(builder, operation == TruncateToHalf
                                        ? function.getReturnType()
                                        : first->getType());
  switch (operation) {
  case Divide:
    return emitter.emitDivide(first, function.getArg(1));
  case Remainder:
    return emitter.emitRemainder(first, function.getArg(1));
  case SquareRoot:
    return emitter.emitSquareRoot(first);
  case FusedMultiplyAdd:
    return emitter.emitFusedMultiplyAdd(first, function.getArg(1),
                                        function.getArg(2));
  case Scale:
    return emitter.emitScale(first, function.getArg(1));
  case Fraction:
    return emitter.emitFraction(first);
  case Exponent:
    return emitter.emitExponent(first);
  case TruncateToHalf:
    return emitter.emitTruncate(first);
  }
  llvm_unreachable("unknown soft-float operation");
}

static Function *getOrCreateFunction(Module &module,
                                     SoftFloatOperation operation,
                                     FunctionType *type) {
  std::string name = ("gpusafe." + getOperationName(operation) + "." +
                      getTypeName(type->getParamType(0)))
                         .str();
  if (Function *existing = module.getFunction(name);
      existing && existing->getFunctionType() == type)
    return existing;
  Function *function =
      Function::Create(type, GlobalValue::InternalLinkage, name, module);
  function->setDoesNotThrow();
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
  builder.CreateRet(emitBody(builder, operation, *function));
  return function;
}

Value *gpusafe_spirv::emitSoftFloat(IRBuilderBase &builder,
                                    SoftFloatOperation operation,
                                    Type *resultType,
                                    ArrayRef<Value *> operands) {
  auto parameterTypes = map_to_vector(operands, [](Value *operand) {
    return operand->getType()->getScalarType();
  });
  Function *function = getOrCreateFunction(
      *builder.GetInsertBlock()->getModule(), operation,
      FunctionType::get(resultType->getScalarType(), parameterTypes, false));
  auto *vector = dyn_cast<FixedVectorType>(resultType);
  Value *result = PoisonValue::get(resultType);
  for (unsigned index : seq(vector ? vector->getNumElements() : 1)) {
    auto arguments = map_to_vector(operands, [&](Value *operand) {
      return extractElement(builder, operand, index);
    });
    result = insertElement(builder, result,
                           builder.CreateCall(function, arguments), index);
  }
  return result;
}
