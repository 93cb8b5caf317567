//===- DataStatements.cpp - Typed data within control flow ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A data statement may use an i32 of the control flow around it, and may add
// one, so that wrong data changes branches and wrong branches change data.

#include "BodyGenerator.h"

using namespace mlir::gpusafe::judge;

/// Generates a shuffle or a reduction of another type than i32.
DataValue BodyGenerator::generateTypedCollective() {
  DataType type = DataType::getInteger(state.pickRandom({8, 16, 64}));
  if (state.withProbability(state.floatPercent))
    type = floatTypes[state.getRandomBelow(std::size(floatTypes))];
  DataValue operand = generateDeterminedValue(type, 1);
  DataValue result(createName().text, type);
  if (!type.isFloat() && state.withProbability(50))
    emitLine("{0} = gpu.subgroup_reduce {1} {2} : ({3}) -> {3}",
             {result, state.pickRandom({"add", "xor", "minsi", "maxui"}),
              operand, type.getName()});
  else
    emitLine("{0}, {1} = gpu.shuffle xor {2}, {3}, {4} : {5}",
             {result, createName(), operand,
              getConstant(1 + state.getRandomBelow(7)),
              getConstant(subgroupSize), type.getName()});
  emitResultStore(result);
  return result;
}

DataValue BodyGenerator::generateTypedExchange() {
  return generateWorkgroupExchange([&] { emitBarrier(); });
}

void BodyGenerator::generateDataStatement() {
  DataType wordType = DataType::getInteger(32);
  availableValues.clear();
  availableValues.emplace_back(
      scope.integers[state.getRandomBelow(scope.integers.size())].text,
      wordType);
  const std::pair<DataValue (BodyGenerator::*)(), unsigned> choices[] = {
      {&BodyGenerator::generateStoredExpression, 24},
      {&BodyGenerator::generateVariableUpdate, 5},
      {&BodyGenerator::generatePrivateArrayAccess, 1},
      {&BodyGenerator::generateTableLookup, 2},
      {&BodyGenerator::generateMutableGlobalUpdate, 1},
      {&BodyGenerator::generateTypedCall, 1},
      {&BodyGenerator::generateExclusiveAtomic, 3},
      {&BodyGenerator::generateGridAtomic, 2},
      {&BodyGenerator::generateTypedExchange,
       getControlLevel() == Workgroup ? 3 : 0},
      {&BodyGenerator::generateTypedCollective,
       getControlLevel() >= Subgroup ? 2 : 0}};
  size_t index = state.pickWeightedIndex(
      llvm::to_vector(llvm::make_second_range(choices)));
  DataValue value = (this->*choices[index].first)();
  if (value.type.isFloat() || value.type.isVector() ||
      state.withProbability(70))
    return;
  scope.integers.push_back(emitArith(
      "andi", {emitResize(value, wordType.bitWidth), getConstant(7)}));
}
