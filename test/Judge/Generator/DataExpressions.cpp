//===- DataExpressions.cpp - Types, guards and data movement --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An expression is generated from its root: each kind of expression chooses the
// types of its operands, and generates those. Each kernel favours a few types
// and a few kinds, so that those often meet, as a faulty combine requires.

#include "DataGenerator.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

DataType DataGenerator::generateAnyElementType(GeneratorState &state,
                                               bool isFloat) {
  if (isFloat)
    return floatTypes[state.pickRandom({0, 0, 1, 1, 2, 2, 2, 3})];
  if (state.withProbability(12))
    return DataType::getInteger(2 + state.getRandomBelow(126));
  return DataType::getInteger(state.pickRandom(
      {1, 1, 4, 8, 8, 16, 16, 16, 24, 32, 32, 32, 32, 48, 64, 64, 64, 128}));
}

void DataGenerator::generatePreferences(GeneratorState &state) {
  for (bool isFloat : {false, true}) {
    for (DataType &type : state.favoredTypes[isFloat])
      type = generateAnyElementType(state, isFloat);
    SmallVector<unsigned> &weights = state.expressionWeights[isFloat];
    weights.clear();
    for (const ExpressionKind &kind : getExpressionKinds(isFloat))
      weights.push_back(kind.weight * state.pickRandom({1, 1, 4, 20}));
  }
  state.floatPercent = state.pickRandom({0, 10, 40, 70});
  state.vectorPercent = state.pickRandom({0, 10, 50});
}

DataType DataGenerator::generateElementType(DataType shape, bool isFloat) {
  // The cost of compiling a vector grows with its size.
  constexpr unsigned maxTotalBitWidth = 256;
  DataType type = shape.withElement(
      state.withProbability(65)
          ? state.favoredTypes[isFloat][state.getRandomBelow(2)]
          : generateAnyElementType(state, isFloat));
  if (type.getTotalBitWidth() > maxTotalBitWidth)
    return generateElementType(shape, isFloat);
  return type;
}

DataType DataGenerator::generateType() {
  DataType shape = DataType::getInteger(1);
  if (state.withProbability(state.vectorPercent))
    shape.numElements = state.pickRandom({2, 2, 2, 2, 3, 3, 4, 4, 8});
  return generateElementType(shape, state.withProbability(state.floatPercent));
}

DataValue DataGenerator::emitTyped(DataType type, StringRef pattern,
                                   ArrayRef<DataValue> operands) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
      continue;
    }
    ++i;
    if (llvm::isDigit(pattern[i]))
      text += operands[pattern[i] - '0'].text;
    else
      text += (pattern[i] == 'T' ? type : operands.front().type).getName();
  }
  DataValue result(emitOp(text).text, type);
  result.hasExactBits = !type.isFloat();
  for (const DataValue &operand : operands) {
    if (operand.guard.empty() || operand.guard == result.guard)
      continue;
    assert(operand.type.numElements == type.numElements &&
           "a guard must be applied before the shape changes");
    result.guard = result.guard.empty()
                       ? operand.guard
                       : emitOp("arith.andi {0}, {1} : {2}",
                                {result.guard, operand.guard,
                                 type.withInteger(1).getName()})
                             .text;
  }
  return result;
}

DataValue DataGenerator::emitElementwise(const std::string &opName,
                                         ArrayRef<DataValue> operands) {
  StringRef list = StringRef("$0, $1, $2").take_front(4 * operands.size() - 2);
  DataType type = operands.front().type;
  if (!StringRef(opName).starts_with("llvm.intr."))
    return emitTyped(type, opName + " " + list.str() + " : $T", operands);
  StringRef types = StringRef("$T, $T, $T").take_front(list.size());
  return emitTyped(
      type, ("\"" + opName + "\"(" + list + ") : (" + types + ") -> $T").str(),
      operands);
}

DataValue DataGenerator::emitComparison(const std::string &predicate,
                                        const DataValue &left,
                                        const DataValue &right) {
  const char *opName = left.type.isFloat() ? "arith.cmpf " : "arith.cmpi ";
  return emitTyped(left.type.withInteger(1),
                   opName + predicate + ", $0, $1 : $S", {left, right});
}

DataValue DataGenerator::emitSelect(const DataValue &condition,
                                    const DataValue &ifTrue,
                                    const DataValue &ifFalse) {
  DataValue result = emitTyped(ifTrue.type, "arith.select $0, $1, $2 : $S, $T",
                               {condition, ifTrue, ifFalse});
  result.hasExactBits = ifTrue.hasExactBits && ifFalse.hasExactBits;
  return result;
}

DataValue DataGenerator::emitResize(const DataValue &value, unsigned bitWidth) {
  if (value.type.bitWidth == bitWidth)
    return value;
  std::string opName = value.type.bitWidth > bitWidth
                           ? "arith.trunci"
                           : state.pickRandom({"arith.extui", "arith.extsi"});
  return emitTyped(value.type.withInteger(bitWidth), opName + " $0 : $S to $T",
                   value);
}

std::string DataGenerator::formatElements(DataType type,
                                          ArrayRef<APInt> elements) {
  auto format = [&](const APInt &bits) {
    if (type.isFloat())
      return "0x" + llvm::toString(bits, 16, /*Signed=*/false);
    return llvm::toString(bits, 10, /*Signed=*/false);
  };
  if (elements.size() == 1)
    return format(elements.front());
  return "[" + llvm::join(llvm::map_range(elements, format), ", ") + "]";
}

DataValue DataGenerator::getTypedConstant(DataType type,
                                          ArrayRef<APInt> elements) {
  std::string literal = formatElements(type, elements);
  if (type.isVector())
    literal = "dense<" + literal + ">";
  std::string pattern = "arith.constant " + literal + " : " + type.getName();
  return {getOrEmitInPrologue(pattern, [&] { return emitOp(pattern); }).text,
          type};
}

DataValue DataGenerator::getIntegerConstant(DataType type, int64_t value) {
  return getTypedConstant(type, APInt(type.bitWidth, value, /*isSigned=*/true,
                                      /*implicitTrunc=*/true));
}

SmallVector<APInt> DataGenerator::generateElements(DataType type,
                                                   unsigned count) {
  SmallVector<APInt> elements;
  while (elements.size() < count)
    elements.push_back(generateBoundaryBits(type, state.random));
  return elements;
}

DataValue DataGenerator::generateConstant(DataType type) {
  unsigned count = state.withProbability(60) ? 1 : type.numElements;
  return getTypedConstant(type, generateElements(type, count));
}

DataValue DataGenerator::addGuard(DataValue value, const DataValue &condition) {
  // `condition` may be poison only where an operand of `value` is.
  DataValue guard(condition.text, condition.type);
  if (!value.guard.empty())
    guard = emitSelect({value.guard, condition.type}, guard,
                       getIntegerConstant(condition.type, 0));
  value.guard = guard.text;
  return state.withProbability(40) ? applyGuard(value) : value;
}

DataValue DataGenerator::applyGuard(const DataValue &value) {
  if (value.guard.empty())
    return value;
  DataValue unguarded = value;
  unguarded.guard.clear();
  DataValue fallback = state.withProbability(70)
                           ? getIntegerConstant(value.type, 0)
                           : generateConstant(value.type);
  return emitSelect({value.guard, value.type.withInteger(1)}, unguarded,
                    fallback);
}

DataValue DataGenerator::emitDetermined(const DataValue &value) {
  DataValue defined = applyGuard(value);
  if (defined.hasExactBits)
    return defined;
  DataValue isNaN = emitComparison("uno", defined, defined);
  // No other value is likely to hide a wrong NaN.
  DataValue replacement = getTypedConstant(
      value.type, APInt::getSplat(value.type.bitWidth, APInt(8, 0x5a)));
  DataValue result = emitSelect(isNaN, replacement, defined);
  result.hasExactBits = true;
  return result;
}

DataValue DataGenerator::generateDeterminedValue(DataType type,
                                                 unsigned depth) {
  return emitDetermined(generateValue(type, depth));
}

DataValue DataGenerator::generateLeaf(DataType type) {
  SmallVector<const DataValue *> candidates;
  for (const DataValue &value : availableValues)
    if (value.type == type)
      candidates.push_back(&value);
  if (!candidates.empty() && state.withProbability(45))
    return *candidates[state.getRandomBelow(candidates.size())];
  return generateOperandLoad(type);
}

DataValue DataGenerator::generateOperand(DataType type, unsigned depth) {
  if (state.withProbability(35))
    return generateConstant(type);
  return generateValue(type, state.getRandomBelow(depth + 1));
}

DataValue DataGenerator::generateValue(DataType type, unsigned depth) {
  if (!depth || state.withProbability(5))
    return availableValues.emplace_back(generateLeaf(type));
  size_t index =
      state.pickWeightedIndex(state.expressionWeights[type.isFloat()]);
  const ExpressionKind &kind = getExpressionKinds(type.isFloat())[index];
  return availableValues.emplace_back((this->*kind.generate)(type, depth - 1));
}

DataValue DataGenerator::generateComparison(DataType shape, unsigned depth) {
  DataType type = shape;
  if (state.withProbability(40))
    type =
        generateElementType(shape, state.withProbability(state.floatPercent));
  DataValue left = generateValue(type, depth);
  DataValue right = generateOperand(type, 0);
  const char *predicate =
      type.isFloat()
          ? state.pickRandom({"oeq", "one", "olt", "ole", "ogt", "oge", "ord",
                              "ueq", "une", "ult", "ule", "ugt", "uge", "uno"})
          : state.pickRandom({"eq", "eq", "ne", "ult", "ule", "ugt", "uge",
                              "slt", "sle", "sgt", "sge"});
  return emitComparison(predicate, left, right);
}

DataValue DataGenerator::generateSelect(DataType type, unsigned depth) {
  DataValue condition = generateComparison(type, depth);
  DataValue ifTrue = generateOperand(type, depth);
  DataValue ifFalse = generateOperand(type, depth);
  return emitSelect(condition, ifTrue, ifFalse);
}

DataValue DataGenerator::generateBitcast(DataType type, unsigned depth) {
  unsigned totalWidth = type.getTotalBitWidth();
  SmallVector<DataType> candidates;
  for (unsigned count : {1, 2, 3, 4, 8}) {
    if (totalWidth % count || totalWidth / count > 128)
      continue;
    candidates.push_back({DataType::Integer, totalWidth / count, count});
    for (DataType element : floatTypes)
      if (element.bitWidth * count == totalWidth)
        candidates.push_back({element.kind, element.bitWidth, count});
  }
  llvm::erase(candidates, type);
  if (candidates.empty())
    return generateValue(type, depth);
  DataType sourceType = candidates[state.getRandomBelow(candidates.size())];
  DataValue source = generateDeterminedValue(sourceType, depth);
  DataValue result = emitTyped(type,
                               sourceType.numElements == type.numElements
                                   ? "arith.bitcast $0 : $S to $T"
                                   : "llvm.bitcast $0 : $S to $T",
                               source);
  result.hasExactBits = true;
  return result;
}

DataValue DataGenerator::generateIndex(unsigned bound) {
  DataType type = DataType::getInteger(32);
  DataValue value = applyGuard(generateLeaf(type));
  return emitElementwise("arith.remui",
                         {value, getIntegerConstant(type, bound)});
}

/// Generates an extraction for a scalar, and an insertion, a broadcast or a
/// permutation for a vector.
DataValue DataGenerator::generateElementMove(DataType type, unsigned depth) {
  DataType vectorType = type;
  if (!type.isVector())
    vectorType.numElements =
        type.bitWidth > 32 ? 2 : state.pickRandom({2, 3, 4});
  auto generatePosition = [&]() -> std::string {
    if (state.withProbability(75))
      return std::to_string(state.getRandomBelow(vectorType.numElements));
    return emitOp("arith.index_castui {0} : i32 to index",
                  {generateIndex(vectorType.numElements)})
        .text;
  };
  SmallVector<DataValue, 2> operands;
  auto addOperand = [&](DataType operandType) {
    operands.push_back(applyGuard(generateValue(operandType, depth)));
    depth /= 2;
  };
  std::string pattern;
  if (!type.isVector()) {
    addOperand(vectorType);
    pattern = "vector.extract $0[" + generatePosition() + "] : $T from $S";
  } else if (state.withProbability(15)) {
    addOperand(type.getElementType());
    pattern = "vector.broadcast $0 : $S to $T";
  } else if (state.withProbability(50)) {
    addOperand(type.getElementType());
    addOperand(type);
    pattern = "vector.insert $0, $1[" + generatePosition() + "] : $S into $T";
  } else {
    addOperand(type);
    addOperand(type);
    SmallVector<std::string> mask;
    while (mask.size() < type.numElements)
      mask.push_back(
          std::to_string(state.getRandomBelow(2 * type.numElements)));
    pattern = "vector.shuffle $0, $1 [" + llvm::join(mask, ", ") + "] : $T, $T";
  }
  DataValue result = emitTyped(type, pattern, operands);
  result.hasExactBits =
      llvm::all_of(operands, std::mem_fn(&DataValue::hasExactBits));
  return result;
}
