//===- DataArithmetic.cpp - Integer and float expressions -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Only operations with one correct result are generated: there are no fast-math
// flags, and no functions of a math library that may round either way.

#include "DataGenerator.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

ArrayRef<DataGenerator::ExpressionKind>
DataGenerator::getExpressionKinds(bool isFloat) {
  static constexpr ExpressionKind integerKinds[] = {
      {&DataGenerator::generateIntegerArithmetic, 14},
      {&DataGenerator::generateBitwiseLogic, 14},
      {&DataGenerator::generateSaturation, 5},
      {&DataGenerator::generateBitCount, 3},
      {&DataGenerator::generateOverflowingArithmetic, 4},
      {&DataGenerator::generateExtendedProduct, 2},
      {&DataGenerator::generateDivision, 6},
      {&DataGenerator::generateShift, 14},
      {&DataGenerator::generateFunnelShift, 2},
      {&DataGenerator::generateIntegerResize, 16},
      {&DataGenerator::generateExtendedComparison, 3},
      {&DataGenerator::generateVectorReduction, 1},
      {&DataGenerator::generateFloatToInteger, 4},
      {&DataGenerator::generateSelect, 5},
      {&DataGenerator::generateBitcast, 4},
      {&DataGenerator::generateElementMove, 4},
      {&DataGenerator::generateIndexedLoad, 2}};
  static constexpr ExpressionKind floatKinds[] = {
      {&DataGenerator::generateFloatArithmetic, 12},
      {&DataGenerator::generateFloatDivision, 3},
      {&DataGenerator::generateFma, 3},
      {&DataGenerator::generateFloatExtremum, 4},
      {&DataGenerator::generateSignOperation, 6},
      {&DataGenerator::generateRounding, 3},
      {&DataGenerator::generateFloatResize, 8},
      {&DataGenerator::generateIntegerToFloat, 8},
      {&DataGenerator::generateSelect, 5},
      {&DataGenerator::generateBitcast, 3},
      {&DataGenerator::generateElementMove, 3},
      {&DataGenerator::generateIndexedLoad, 1}};
  if (isFloat)
    return floatKinds;
  return integerKinds;
}

DataValue
DataGenerator::generateBinary(DataType type, unsigned depth,
                              std::initializer_list<const char *> opNames) {
  DataValue left = generateValue(type, depth);
  DataValue right = generateOperand(type, depth);
  if (state.withProbability(30))
    std::swap(left, right);
  return emitElementwise(state.pickRandom(opNames), {left, right});
}

DataValue DataGenerator::generateIntegerArithmetic(DataType type,
                                                   unsigned depth) {
  return generateBinary(type, depth,
                        {"arith.addi", "arith.subi", "arith.muli"});
}

DataValue DataGenerator::generateBitwiseLogic(DataType type, unsigned depth) {
  return generateBinary(type, depth, {"arith.andi", "arith.ori", "arith.xori"});
}

DataValue DataGenerator::generateSaturation(DataType type, unsigned depth) {
  return generateBinary(type, depth,
                        {"arith.minsi", "arith.maxsi", "arith.minui",
                         "arith.maxui", "llvm.intr.uadd.sat",
                         "llvm.intr.usub.sat", "llvm.intr.sadd.sat",
                         "llvm.intr.ssub.sat"});
}

DataValue DataGenerator::generateBitCount(DataType type, unsigned depth) {
  DataValue value = generateValue(type, depth);
  const char *swap =
      type.bitWidth % 16 ? "llvm.intr.bitreverse" : "llvm.intr.bswap";
  return emitElementwise(
      state.pickRandom({"math.ctlz", "math.cttz", "math.ctpop", "math.absi",
                        "llvm.intr.bitreverse", swap}),
      value);
}

/// Generates the overflow bit of an operation, or the operation with the flag
/// that makes an overflow poison.
DataValue DataGenerator::generateOverflowingArithmetic(DataType type,
                                                       unsigned depth) {
  DataValue left = generateValue(type, depth);
  DataValue right = generateOperand(type, depth);
  std::string operation = state.pickRandom({"add", "sub", "mul"});
  std::string sign = state.pickRandom({"s", "u"});
  DataType bitType = type.withInteger(1);
  std::string pairType =
      "!llvm.struct<(" + type.getName() + ", " + bitType.getName() + ")>";
  DataValue pair =
      emitTyped(type,
                "\"llvm.intr." + sign + operation +
                    ".with.overflow\"($0, $1) : ($T, $T) -> " + pairType,
                {left, right});
  DataValue overflows =
      emitTyped(bitType, "llvm.extractvalue $0[1] : " + pairType, pair);
  if (state.withProbability(50)) {
    availableValues.push_back(
        emitTyped(type, "llvm.extractvalue $0[0] : " + pairType, pair));
    return emitResize(overflows, type.bitWidth);
  }
  DataValue result = emitTyped(
      type, "arith." + operation + "i $0, $1 overflow<n" + sign + "w> : $T",
      {left, right});
  return addGuard(result,
                  emitElementwise("arith.xori",
                                  {overflows, getIntegerConstant(bitType, 1)}));
}

DataValue DataGenerator::generateExtendedProduct(DataType type,
                                                 unsigned depth) {
  DataValue left = applyGuard(generateValue(type, depth));
  DataValue right = applyGuard(generateOperand(type, depth));
  DataValue low(createName().text, type), high(createName().text, type);
  emitLine("{0}, {1} = arith.{2}_extended {3}, {4} : {5}",
           {low, high, state.pickRandom({"mului", "mulsi"}), left, right,
            type.getName()});
  availableValues.push_back(low);
  return high;
}

DataValue DataGenerator::generateDivision(DataType type, unsigned depth) {
  // A division of over 64 bits is a loop over the bits of each element.
  if (type.bitWidth > 64 && (type.isVector() || state.withProbability(50)))
    return generateIntegerArithmetic(type, depth);
  bool isSigned = state.withProbability(50);
  DataValue dividend = applyGuard(generateValue(type, depth));
  DataValue divisor = applyGuard(generateOperand(type, depth));
  DataValue minusOne = getIntegerConstant(type, -1);
  if (state.withProbability(50))
    divisor =
        emitElementwise("arith.ori", {divisor, getIntegerConstant(type, 1)});
  else
    divisor =
        emitSelect(emitComparison("eq", divisor, getIntegerConstant(type, 0)),
                   minusOne, divisor);
  if (!isSigned)
    return emitElementwise(
        state.pickRandom({"arith.divui", "arith.divui", "arith.remui",
                          "arith.remui", "arith.ceildivui"}),
        {dividend, divisor});
  // The optimizer removes this test if the operands are known to be narrow.
  DataValue minimum =
      getTypedConstant(type, APInt::getSignedMinValue(type.bitWidth));
  DataValue overflows =
      emitElementwise("arith.andi", {emitComparison("eq", dividend, minimum),
                                     emitComparison("eq", divisor, minusOne)});
  dividend = emitSelect(overflows, getIntegerConstant(type, 0), dividend);
  return emitElementwise(
      state.pickRandom({"arith.divsi", "arith.divsi", "arith.remsi",
                        "arith.remsi", "arith.ceildivsi", "arith.floordivsi"}),
      {dividend, divisor});
}

DataValue DataGenerator::generateShift(DataType type, unsigned depth) {
  unsigned width = type.bitWidth;
  std::string mnemonic = state.pickRandom({"shli", "shrui", "shrsi"});
  DataValue value = state.withProbability(15) ? generateConstant(type)
                                              : generateValue(type, depth);
  DataValue maxAmount = getIntegerConstant(type, width - 1);
  DataValue amount = maxAmount;
  switch (state.getRandomBelow(10)) {
  case 0:
    return emitTyped(type, "gpusafe." + mnemonic + " $0, $1 : $T, $T",
                     {value, generateValue(type, depth)});
  case 1:
  case 2: {
    amount = generateValue(type, depth);
    DataValue result = emitElementwise("arith." + mnemonic, {value, amount});
    return addGuard(result, emitComparison("ule", amount, maxAmount));
  }
  case 3:
    amount = generateValue(type, depth);
    amount = emitElementwise(state.pickRandom({"arith.andi", "arith.minui"}),
                             {amount, maxAmount});
    break;
  case 4:
  case 5:
    break;
  case 6:
  case 7:
    amount =
        getIntegerConstant(type, state.pickRandom({8, 16, 24, 32}) % width);
    break;
  default:
    amount = getIntegerConstant(type, state.getRandomBelow(width));
  }
  DataValue result = emitElementwise("arith." + mnemonic, {value, amount});
  if (mnemonic != "shli" || state.withProbability(65))
    return result;
  bool isSigned = state.withProbability(50);
  DataValue restored = emitElementwise(isSigned ? "arith.shrsi" : "arith.shrui",
                                       {result, amount});
  DataValue flagged =
      emitTyped(type,
                isSigned ? "arith.shli $0, $1 overflow<nsw> : $T"
                         : "arith.shli $0, $1 overflow<nuw> : $T",
                {value, amount});
  return addGuard(flagged, emitComparison("eq", restored, value));
}

DataValue DataGenerator::generateFunnelShift(DataType type, unsigned depth) {
  DataValue high = generateValue(type, depth);
  DataValue low =
      state.withProbability(50) ? high : generateOperand(type, depth);
  DataValue amount = generateOperand(type, 0);
  return emitElementwise(state.pickRandom({"llvm.intr.fshl", "llvm.intr.fshr"}),
                         {high, low, amount});
}

DataValue DataGenerator::generateIntegerResize(DataType type, unsigned depth) {
  DataType sourceType = generateElementType(type, /*isFloat=*/false);
  if (sourceType == type && type.bitWidth > 1)
    sourceType.bitWidth /= 2;
  return emitResize(generateValue(sourceType, depth), type.bitWidth);
}

DataValue DataGenerator::generateExtendedComparison(DataType type,
                                                    unsigned depth) {
  return emitResize(generateComparison(type, depth), type.bitWidth);
}

DataValue DataGenerator::generateVectorReduction(DataType type,
                                                 unsigned depth) {
  if (type.isVector() || type.bitWidth > 64)
    return generateElementMove(type, depth);
  DataType vectorType = type;
  vectorType.numElements = state.pickRandom({2, 3, 4});
  DataValue vector = applyGuard(generateValue(vectorType, depth));
  std::string kind = state.pickRandom(
      {"add", "mul", "and", "or", "xor", "minsi", "maxsi", "minui", "maxui"});
  return emitTyped(type, "vector.reduction <" + kind + ">, $0 : $S into $T",
                   vector);
}

DataValue DataGenerator::generateFloatToInteger(DataType type, unsigned depth) {
  DataType sourceType = generateElementType(type, /*isFloat=*/true);
  DataValue source = generateValue(sourceType, depth);
  bool isSigned = state.withProbability(50);
  std::string mnemonic = isSigned ? "fptosi" : "fptoui";
  if (state.withProbability(20))
    return emitTyped(type,
                     "llvm.call_intrinsic \"llvm." + mnemonic +
                         ".sat\"($0) : ($S) -> $T",
                     source);
  auto getBound = [&](const APInt &integer, bool isSignedInteger) {
    APFloat bound(sourceType.getSemantics());
    bound.convertFromAPInt(integer, isSignedInteger, APFloat::rmTowardZero);
    return getTypedConstant(sourceType, bound.bitcastToAPInt());
  };
  unsigned width = type.bitWidth;
  DataValue lowerBound = getBound(
      isSigned ? APInt::getSignedMinValue(width) : APInt::getAllOnes(2), true);
  DataValue upperBound = getBound(isSigned ? APInt::getSignedMaxValue(width)
                                           : APInt::getMaxValue(width),
                                  isSigned);
  DataValue isInRange = emitElementwise(
      "arith.andi",
      {emitComparison(isSigned ? "oge" : "ogt", source, lowerBound),
       emitComparison("ole", source, upperBound)});
  return addGuard(
      emitTyped(type, "arith." + mnemonic + " $0 : $S to $T", source),
      isInRange);
}

DataValue DataGenerator::generateFloatArithmetic(DataType type,
                                                 unsigned depth) {
  return generateBinary(type, depth,
                        {"arith.addf", "arith.subf", "arith.mulf"});
}

DataValue DataGenerator::generateFloatDivision(DataType type, unsigned depth) {
  // An exact remainder is a loop for each element.
  if (type.isVector() || state.withProbability(65))
    return generateBinary(type, depth, {"arith.divf"});
  return generateBinary(type, depth, {"arith.remf", "llvm.frem"});
}

DataValue DataGenerator::generateFma(DataType type, unsigned depth) {
  return emitElementwise("math.fma", {generateValue(type, depth),
                                      generateOperand(type, depth),
                                      generateOperand(type, depth)});
}

DataValue DataGenerator::generateFloatExtremum(DataType type, unsigned depth) {
  if (state.withProbability(60))
    return generateBinary(type, depth, {"arith.minimumf", "arith.maximumf"});
  // These ops may treat a signaling NaN as a quiet one, and may return either
  // zero. So each NaN becomes a quiet one, and a zero result becomes +0.0.
  DataValue quietNaN = getTypedConstant(
      type, APFloat::getQNaN(type.getSemantics()).bitcastToAPInt());
  auto emitQuiet = [&](const DataValue &value) {
    return emitSelect(emitComparison("uno", value, value), quietNaN, value);
  };
  DataValue left = emitQuiet(generateValue(type, depth));
  DataValue right = emitQuiet(generateOperand(type, depth));
  DataValue result = emitElementwise(
      state.pickRandom({"arith.minnumf", "arith.maxnumf"}), {left, right});
  return emitElementwise("arith.addf", {result, getIntegerConstant(type, 0)});
}

DataValue DataGenerator::generateSignOperation(DataType type, unsigned depth) {
  SmallVector<DataValue, 2> operands = {generateValue(type, depth)};
  const char *opName = state.pickRandom({"arith.negf", "math.absf"});
  if (state.withProbability(25)) {
    opName = "math.copysign";
    operands.push_back(emitDetermined(generateOperand(type, depth)));
  }
  DataValue result = emitElementwise(opName, operands);
  result.hasExactBits = operands.front().hasExactBits;
  return result;
}

DataValue DataGenerator::generateRounding(DataType type, unsigned depth) {
  DataValue value = generateValue(type, depth);
  return emitElementwise(
      state.pickRandom({"math.floor", "math.ceil", "math.trunc", "math.round",
                        "math.roundeven", "math.sqrt"}),
      value);
}

DataValue DataGenerator::generateFloatResize(DataType type, unsigned depth) {
  DataType sourceType = generateElementType(type, /*isFloat=*/true);
  if (sourceType.bitWidth == type.bitWidth)
    sourceType = type.withElement(
        floatTypes[type.bitWidth == 32 ? state.getRandomBelow(2) : 2]);
  return emitTyped(type,
                   sourceType.bitWidth > type.bitWidth
                       ? "arith.truncf $0 : $S to $T"
                       : "arith.extf $0 : $S to $T",
                   generateValue(sourceType, depth));
}

DataValue DataGenerator::generateIntegerToFloat(DataType type, unsigned depth) {
  DataValue source =
      generateValue(generateElementType(type, /*isFloat=*/false), depth);
  DataValue result = emitTyped(type,
                               state.pickRandom({"arith.sitofp $0 : $S to $T",
                                                 "arith.uitofp $0 : $S to $T"}),
                               source);
  result.hasExactBits = true;
  return result;
}
