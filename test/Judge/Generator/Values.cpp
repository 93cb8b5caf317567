//===- Values.cpp - Generates values and private variables ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BodyGenerator.h"

using namespace mlir::gpusafe::judge;

UniformityLevel BodyGenerator::generateLevel() {
  if (state.withProbability(state.divergencePercent))
    return Divergent;
  return state.withProbability(55) ? Subgroup : Workgroup;
}

/// Picks one of `operands` with at least `level`. Prefers recent values, and
/// values of exactly `level`.
std::optional<TextValue>
BodyGenerator::pickExistingValue(llvm::ArrayRef<TextValue> operands,
                                 UniformityLevel level) {
  bool exact = state.withProbability(70);
  llvm::SmallVector<const TextValue *> candidates;
  for (const TextValue &operand : operands)
    if (exact ? operand.level == level : operand.level >= level)
      candidates.push_back(&operand);
  if (candidates.empty())
    return std::nullopt;
  unsigned numCandidates = state.withProbability(60)
                               ? std::min<size_t>(candidates.size(), 2)
                               : candidates.size();
  return *candidates[candidates.size() - 1 -
                     state.getRandomBelow(numCandidates)];
}

TextValue BodyGenerator::generateInteger(UniformityLevel level) {
  if (level != Divergent && injectFault(/*rarity=*/4))
    return generateInteger(UniformityLevel(level - 1)).as(level);
  if (state.withProbability(65))
    if (std::optional<TextValue> existing =
            pickExistingValue(scope.integers, level))
      return *existing;
  return scope.integers.emplace_back(generateIdiom(level).as(level));
}

/// Returns an i1 value with at least `level`. It often repeats or derives from
/// an earlier condition, which creates candidates for jump threading.
TextValue BodyGenerator::generateCondition(UniformityLevel level) {
  std::optional<TextValue> existing =
      pickExistingValue(scope.conditions, level);
  unsigned choiceIndex = state.getRandomBelow(100);
  if (existing && choiceIndex < 45)
    return *existing;
  TextValue result;
  if (existing && choiceIndex < 52) {
    result = emitNot(*existing);
  } else if (existing && choiceIndex < 60) {
    result = emitOp("arith.{0} {1}, {2} : i1",
                    {state.pickRandom({"andi", "ori"}), *existing,
                     generateCondition(level)});
  } else if (level != Divergent && state.withProbability(35)) {
    result = (level == Subgroup ? generateSubgroupUniformCondition()
                                : generateWorkgroupUniformCondition())
                 .as(level);
  } else {
    TextValue tested = generateInteger(level);
    // Subgroup and block IDs are small.
    unsigned bound = 1 + state.getRandomBelow(level == Divergent ? 5 : 2);
    if (state.withProbability(25)) {
      bound = 1;
      tested =
          emitArith("andi", {tested, getConstant(state.pickRandom({1, 3}))});
    }
    const char *predicate = state.pickRandom({"ult", "uge", "sge", "eq", "ne"});
    result = emitCmp(predicate, {tested, getConstant(bound)});
  }
  return scope.conditions.emplace_back(result);
}

TextValue BodyGenerator::generateTripCount(UniformityLevel level) {
  if (state.withProbability(15))
    return getConstant(state.getRandomBelow(4));
  return emitArith("andi", {generateInteger(level), getConstant(3)});
}

void BodyGenerator::generateArithmetic() {
  UniformityLevel level = generateLevel();
  TextValue left = generateInteger(level),
            right = generateInteger(std::max(level, generateLevel())), result;
  switch (state.getRandomBelow(4)) {
  case 0: {
    // --gpusafe-fold rewrites this guarded shift.
    TextValue amount = emitArith("muli", {right, getConstant(9)});
    result =
        emitOp("arith.select {0}, {1}, {2} : i32",
               {emitCmp("ult", {amount, getConstant(32)}),
                emitArith(state.pickRandom({"shli", "shrui"}), {left, amount}),
                getConstant(0)});
    break;
  }
  case 1:
    result = emitOp(
        "arith.select {0}, {1}, {2} : i32",
        {generateCondition(level), left, getConstant(state.getRandomBelow(8))});
    break;
  default:
    result =
        emitArith(state.pickRandom({"addi", "subi", "xori"}), {left, right});
    result = emitArith("andi", {result, getConstant(7)});
  }
  scope.integers.push_back(result);
}

/// Returns the private variable for values of `level`, an alloca as at clang
/// -O0.
TextValue BodyGenerator::getPrivateVariable(UniformityLevel level) {
  if (signature && level == Divergent)
    return {"%cell", level};
  return getOrEmitInPrologue("cell" + std::to_string(level), [&] {
    TextValue address =
        emitOp("llvm.alloca {0} x i32 : (i32) -> !llvm.ptr<{1}>",
               {getConstant(1), std::to_string(state.getPrivateSpace())});
    emitPrivateStore(
        state.withProbability(50) ? getConstant(0) : pickArgument(), address);
    return address.as(level);
  });
}

TextValue BodyGenerator::emitPrivateLoad(const TextValue &address) {
  return emitOp("llvm.load {0} : !llvm.ptr<{1}> -> i32",
                {address, std::to_string(state.getPrivateSpace())});
}

void BodyGenerator::emitPrivateStore(const TextValue &value,
                                     const TextValue &address) {
  emitLine("llvm.store {0}, {1} : i32, !llvm.ptr<{2}>",
           {value, address, std::to_string(state.getPrivateSpace())});
}

/// Generates a store to a variable, or a store and a load of a private array
/// with a possibly divergent index.
void BodyGenerator::generatePrivateAccess() {
  UniformityLevel level = injectFault()
                              ? generateLevel()
                              : std::min(generateLevel(), getControlLevel());
  TextValue value = state.withProbability(60)
                        ? getConstant(1 + state.getRandomBelow(5))
                        : generateInteger(level);
  if (state.withProbability(85))
    return emitPrivateStore(value, getPrivateVariable(level));
  unsigned space = state.getPrivateSpace();
  TextValue array = getOrEmitInPrologue("array", [&] {
    TextValue base = emitOp(
        "llvm.alloca {0} x !llvm.array<2 x i32> : (i32) -> !llvm.ptr<{1}>",
        {getConstant(1), std::to_string(space)});
    for (int i : {0, 1}) {
      TextValue index = getConstant(i);
      emitPrivateStore(index, emitGEP(base, index, space));
    }
    return base;
  });
  TextValue index = emitArith("andi", {generateInteger(level), getConstant(1)});
  emitPrivateStore(value, emitGEP(array, index, space));
  scope.integers.push_back(emitPrivateLoad(array).as(level));
}
