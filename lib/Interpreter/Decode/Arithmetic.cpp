//===- Arithmetic.cpp - Decodes elementwise ops ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Most ops of the arith, index, math and LLVM dialects map to one primitive by
// name. A vector op becomes one instruction for each element.

#include "Elementwise.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "Unsupported.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using enum Modifiers::Flag;

StringRef interpreter::getPrimitiveName(StringRef name, bool isFloat) {
  // Each entry has the form `primitive=alias=alias`.
  static constexpr StringLiteral integers =
      "add=addi sub=subi mul=muli and=andi=_and or=ori=_or xor=xori=_xor "
      "udiv=divui=divu sdiv=divsi=divs urem=remui=remu srem.total=remsi=rems "
      "ceildivu=ceildivui ceildivs=ceildivsi floordivs=floordivsi shl=shli "
      "lshr=shrui=shru ashr=shrsi=shrs umin=minui=minu umax=maxui=maxu "
      "smin=minsi=mins=min smax=maxsi=maxs=max abs=absi trunc=trunci "
      "zext=extui=index_castui=castu=ptrtoint=ptrtoaddr=inttoptr "
      "sext=extsi=index_cast=casts xchg=assign=exch uinc.wrap=uinc_wrap=inc "
      "udec.wrap=udec_wrap=dec usub.cond=usub_cond usub.sat=usub_sat";
  static constexpr StringLiteral floats =
      "fadd=addf=add fsub=subf fmul=mulf=mul fdiv=divf fmod=remf=frem "
      "fneg=negf fabs=absf fma=fmuladd=mad pow=powf "
      "fconvert=extf=truncf=fpext=fptrunc ftrunc=trunc "
      "rint=roundeven=nearbyint minnum=minnumf=minimumnum=fmin=min "
      "maxnum=maxnumf=maximumnum=fmax=max minimum=minimumf=fminimum "
      "maximum=maximumf=fmaximum xchg=assign";
  auto parseAliases = [](StringRef text) {
    llvm::StringMap<StringRef> names;
    for (StringRef entry : llvm::split(text, ' '))
      for (StringRef alias : llvm::split(entry, '='))
        names[alias] = entry.split('=').first;
    return names;
  };
  static const llvm::StringMap<StringRef> tables[] = {parseAliases(integers),
                                                      parseAliases(floats)};
  if (StringRef primitive = tables[isFloat].lookup(name); !primitive.empty())
    return primitive;
  return findPrimitive(name) ? name : "";
}

Modifiers interpreter::getModifiers(Decoder &decoder) {
  Operation *op = decoder.op;
  Modifiers modifiers;
  auto setFlagIf = [&](Modifiers::Flag flag, bool condition) {
    modifiers.flags |= condition ? flag : 0;
  };
  if (auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op)) {
    setFlagIf(NoSignedWrap, flags.hasNoSignedWrap());
    setFlagIf(NoUnsignedWrap, flags.hasNoUnsignedWrap());
  } else if (auto flags = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op)) {
    setFlagIf(NoSignedWrap, flags.hasNoSignedWrap());
    setFlagIf(NoUnsignedWrap, flags.hasNoUnsignedWrap());
  } else if (auto flags = dyn_cast<arith::ArithFastMathInterface>(op)) {
    if (arith::FastMathFlagsAttr attr = flags.getFastMathFlagsAttr()) {
      using enum arith::FastMathFlags;
      setFlagIf(NoNaNs, bitEnumContainsAny(attr.getValue(), nnan));
      setFlagIf(NoInfinities, bitEnumContainsAny(attr.getValue(), ninf));
    }
  } else if (auto flags = dyn_cast<LLVM::FastmathFlagsInterface>(op)) {
    if (LLVM::FastmathFlagsAttr attr = flags.getFastmathAttr()) {
      using enum LLVM::FastmathFlags;
      setFlagIf(NoNaNs, bitEnumContainsAny(attr.getValue(), nnan));
      setFlagIf(NoInfinities, bitEnumContainsAny(attr.getValue(), ninf));
    }
  }
  for (StringRef name : {"isExact", "isDisjoint", "nonNeg", "is_zero_poison",
                         "is_int_min_poison"}) {
    Attribute attr = op->getInherentAttr(name).value_or(Attribute());
    auto boolAttr = dyn_cast_if_present<BoolAttr>(attr);
    setFlagIf(Exact, boolAttr ? boolAttr.getValue() : bool(attr));
  }
  if (auto truncation = dyn_cast<arith::ArithRoundingModeInterface>(op);
      truncation && truncation.getRoundingModeAttr()) {
    using enum llvm::RoundingMode;
    constexpr llvm::RoundingMode modes[] = {NearestTiesToEven, TowardNegative,
                                            TowardPositive, TowardZero,
                                            NearestTiesToAway};
    modifiers.rounding =
        modes[unsigned(truncation.getRoundingModeAttr().getValue())];
  }
  return modifiers;
}

/// Decodes the current op as `primitive` applied to the op's operands, followed
/// by the constant `last` if it is given.
static bool decodeAsPrimitive(Decoder &decoder, StringRef primitive,
                              std::optional<uint64_t> last = {}) {
  Operation *op = decoder.op;
  if (llvm::any_of(op->getOperandTypes(), isWideInteger) ||
      isWideInteger(op->getResult(0).getType())) {
    // `decodeLLVM` handles the conversions of AMD's buffer descriptors.
    if (isa<LLVM::PtrToIntOp, LLVM::IntToPtrOp>(op))
      return false;
    return decoder.bindResults(
        emitWidePrimitive(decoder, primitive, op->getResult(0).getType()));
  }
  IntrinsicCall call = createIntrinsicCall(decoder, "", op->getOperands());
  if (last)
    call.arguments.push_back({decoder.getIndexConstant(*last)});
  return decoder.bindResults(emitElementwise(decoder, primitive, call.arguments,
                                             call.resultTypes,
                                             getModifiers(decoder)));
}

/// Decodes a GpuSafe shift. For an amount of at least the bit width, a logical
/// shift yields 0 even if the shifted value is poison.
static bool decodeClampedShift(Decoder &decoder, StringRef primitive) {
  Operation *op = decoder.op;
  if (llvm::any_of(op->getOperandTypes(), isWideInteger))
    return decoder.bindResults(
        emitWidePrimitive(decoder, primitive, op->getResult(0).getType()));
  Regs results;
  for (auto [value, amount] :
       llvm::zip_equal(decoder.getRegisters(op->getOperand(0)),
                       decoder.getRegisters(op->getOperand(1)))) {
    Reg shifted = decoder.emitPrimitive(primitive, {value, amount});
    results.push_back(
        isa<ShRSIOp>(op)
            ? shifted
            : decoder.emitSelect(
                  decoder.emitPrimitive("ult", amount.as(i64), value.type.bits),
                  shifted, decoder.getConstant(value.type, 0)));
  }
  return decoder.bindResults(results);
}

/// Decodes a legacy multiplication as the primitive `name`. A zero factor stops
/// the propagation of poison from the other factor.
static bool decodeLegacyProduct(Decoder &decoder, StringRef name) {
  IntrinsicCall call =
      createIntrinsicCall(decoder, "", decoder.op->getOperands());
  Regs &lefts = call.arguments[0], &rights = call.arguments[1];
  for (auto [left, right] : llvm::zip_equal(lefts, rights)) {
    auto clearTaintIfOtherIsZero = [&](Reg factor, Reg other) {
      return decoder.emitPerThread(
          factor.type, [=](Machine &machine, ThreadIndex thread) {
            const TaggedValue &value = machine[factor][thread],
                              &otherValue = machine[other][thread];
            return value.taint && !otherValue.taint &&
                           toDouble(other.type, otherValue.bits) == 0
                       ? TaggedValue()
                       : value;
          });
    };
    std::tie(left, right) = std::pair(clearTaintIfOtherIsZero(left, right),
                                      clearTaintIfOtherIsZero(right, left));
  }
  return decoder.bindResults(emitElementwise(
      decoder, name, call.arguments, call.resultTypes, getModifiers(decoder)));
}

static bool decodeFloatComparison(Decoder &decoder, StringRef predicate) {
  // The index of each name is its value in `llvm::CmpInst::Predicate`.
  static constexpr StringLiteral names[] = {
      "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
      "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "true"};
  return decodeAsPrimitive(decoder, "fcmp",
                           llvm::find(names, predicate.ltrim('_')) -
                               std::begin(names));
}

/// Decodes an op with two results as the primitives `first` and `second`.
static bool decodeAsPrimitivePair(Decoder &decoder, StringRef first,
                                  StringRef second) {
  Operation *op = decoder.op;
  if (isWideInteger(op->getOperand(0).getType())) {
    Regs results =
        emitWidePrimitive(decoder, first, op->getResult(0).getType());
    results.append(
        emitWidePrimitive(decoder, second, op->getResult(1).getType()));
    return decoder.bindResults(results);
  }
  IntrinsicCall call =
      createIntrinsicCall(decoder, "", decoder.op->getOperands());
  return decoder.bindResults(emitPrimitivePair(decoder, call, first, second));
}

/// Decodes `scaling_extf`, which multiplies in the result type, or
/// `scaling_truncf`, which divides in the operand type.
static bool decodeScaling(Decoder &decoder) {
  Operation *op = decoder.op;
  if (!isa<Float8E8M0FNUType>(getElementTypeOrSelf(op->getOperand(1))))
    return reportUnsupportedType(decoder, op->getOperand(1).getType());
  bool isExtension = isa<arith::ScalingExtFOp>(op);
  IntrinsicCall call = createIntrinsicCall(decoder, "", op->getOperands());
  Regs results;
  for (auto [value, scale, type] : llvm::zip_equal(
           call.arguments[0], call.arguments[1], call.resultTypes)) {
    ScalarType scaledType = isExtension ? type : value.type;
    Reg factor = decoder.emitPrimitive("fconvert", scale, {}, scaledType);
    Reg operand = decoder.emitPrimitive("fconvert", value, {}, scaledType);
    Reg scaled =
        decoder.emitPrimitive(isExtension ? "fmul" : "fdiv", {operand, factor});
    results.push_back(
        decoder.emitPrimitive("fconvert", scaled, getModifiers(decoder), type));
  }
  return decoder.bindResults(results);
}

static bool decodeSelect(Decoder &decoder) {
  IntrinsicCall call =
      createIntrinsicCall(decoder, "", decoder.op->getOperands());
  const Regs &conditions = call.arguments[0];
  Regs results;
  for (size_t i = 0, size = call.resultTypes.size(); i < size; ++i)
    results.push_back(
        decoder.emitSelect(conditions[i * conditions.size() / size],
                           call.arguments[1][i], call.arguments[2][i]));
  return decoder.bindResults(results);
}

bool interpreter::decodeArithmetic(Decoder &decoder) {
  Operation *op = decoder.op;
  if (!op->getNumResults())
    return false;
  if (op->getName().getDialectNamespace() == "complex")
    return decodeComplex(decoder);
  Type type = op->getResult(0).getType();
  auto classify = [&](llvm::FPClassTest classes) {
    return decodeAsPrimitive(decoder, "is.fpclass", classes);
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case<arith::ConstantOp, LLVM::ConstantOp, index::ConstantOp,
            index::BoolConstantOp>([&](auto op) {
        return decoder.bindResults(
            decoder.getConstant(type, op.getValueAttr()));
      })
      // Zero is a valid refinement of `undef`.
      .Case<LLVM::ZeroOp, LLVM::UndefOp>([&](auto) {
        return decoder.bindResults(decoder.getConstant(type, {}));
      })
      .Case<LLVM::PoisonOp, ub::PoisonOp>([&](auto) {
        return decoder.bindResults(Regs(decoder.getLayout(type).scalars.size(),
                                        decoder.getPoison(i64)));
      })
      .Case<arith::SelectOp, LLVM::SelectOp>(
          [&](auto) { return decodeSelect(decoder); })
      .Case<arith::BitcastOp, LLVM::BitcastOp, vector::BitCastOp>([&](auto) {
        return decoder.bindResults(
            decoder.emitBitcast(decoder.getRegisters(op->getOperands()),
                                decoder.getLayout(type).scalars));
      })
      .Case([&](UnrealizedConversionCastOp) {
        // A memref and its LLVM struct have the same scalars.
        IntrinsicCall call = createIntrinsicCall(decoder, "", {});
        Regs regs = decoder.getRegisters(op->getOperands());
        if (regs.size() != call.resultTypes.size())
          return op->getNumOperands() != 0 &&
                 reportUnsupportedTypes(decoder, op->getOperand(0).getType(),
                                        type);
        for (auto [reg, to] : llvm::zip_equal(regs, call.resultTypes))
          reg =
              decoder.emitResize(reg, to, reg.type.kind == ScalarType::Integer);
        return decoder.bindResults(regs);
      })
      .Case<arith::CmpIOp, LLVM::ICmpOp>([&](auto op) {
        return decodeAsPrimitive(decoder, stringifyEnum(op.getPredicate()));
      })
      .Case([&](index::CmpOp op) {
        return decodeAsPrimitive(decoder, stringifyEnum(op.getPred()));
      })
      .Case<arith::CmpFOp, LLVM::FCmpOp>([&](auto op) {
        return decodeFloatComparison(decoder, stringifyEnum(op.getPredicate()));
      })
      .Case([&](index::SizeOfOp) {
        return decoder.bindResults(decoder.getIndexConstant(64));
      })
      .Case([&](arith::AddUIExtendedOp) {
        return decodeAsPrimitivePair(decoder, "add", "uadd.overflows");
      })
      .Case([&](arith::MulUIExtendedOp) {
        return decodeAsPrimitivePair(decoder, "mul", "umulhi");
      })
      .Case([&](arith::MulSIExtendedOp) {
        return decodeAsPrimitivePair(decoder, "mul", "smulhi");
      })
      .Case([&](math::SincosOp) {
        return decodeAsPrimitivePair(decoder, "sin", "cos");
      })
      .Case([&](math::ClampFOp) {
        IntrinsicCall call =
            createIntrinsicCall(decoder, "", op->getOperands());
        ArrayRef<Regs> arguments = call.arguments;
        Regs lowerBounded = emitElementwise(
            decoder, "maximum", arguments.take_front(2), call.resultTypes);
        return decoder.bindResults(emitElementwise(decoder, "minimum",
                                                   {lowerBounded, arguments[2]},
                                                   call.resultTypes));
      })
      .Case([&](arith::ScalingExtFOp) { return decodeScaling(decoder); })
      .Case([&](arith::ScalingTruncFOp) { return decodeScaling(decoder); })
      .Case([&](math::FPowIOp) { return decodeAsPrimitive(decoder, "powi"); })
      .Case([&](math::IsNaNOp) { return classify(llvm::fcNan); })
      .Case([&](math::IsInfOp) { return classify(llvm::fcInf); })
      .Case([&](math::IsFiniteOp) { return classify(llvm::fcFinite); })
      .Case([&](math::IsNormalOp) { return classify(llvm::fcNormal); })
      .Case([&](LLVM::IsFPClass op) {
        return classify(llvm::FPClassTest(op.getBit()));
      })
      .Case([&](vector::FMAOp) { return decodeAsPrimitive(decoder, "fma"); })
      .Case([&](ShLIOp) { return decodeClampedShift(decoder, "shl.clamp"); })
      .Case([&](ShRUIOp) { return decodeClampedShift(decoder, "lshr.clamp"); })
      .Case([&](ShRSIOp) { return decodeClampedShift(decoder, "ashr.clamp"); })
      .Case([&](MulLegacyOp) {
        return decodeLegacyProduct(decoder, "fmul.legacy");
      })
      .Case([&](FmaLegacyOp) {
        return decodeLegacyProduct(decoder, "fma.legacy");
      })
      .Default([&](Operation *) {
        auto [dialect, name] = op->getName().getStringRef().split('.');
        if (!op->getNumOperands() ||
            !llvm::is_contained({"arith", "index", "llvm", "math"}, dialect))
          return false;
        name.consume_front("intr.");
        Type operand = getElementTypeOrSelf(op->getOperand(0));
        name = getPrimitiveName(name, isa<FloatType>(operand));
        if (name.empty())
          return false;
        return decodeAsPrimitive(decoder, name);
      });
}
