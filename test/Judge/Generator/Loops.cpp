//===- Loops.cpp - Generates terminating loops ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BodyGenerator.h"

using namespace mlir::gpusafe::judge;

/// Generates a loop body. A jump to its end is a `continue`.
void BodyGenerator::generateLoopBody(UniformityLevel level) {
  scope.mayRepeat = true;
  scope.loopControlLevel = std::max(scope.loopControlLevel, getControlLevel());
  withExitLabel(level, [&] { generateStatements(); });
}

void BodyGenerator::generateForLoop() {
  UniformityLevel level = generateLevel();
  TextValue start = getConstant(0), end, step = getConstant(1),
            index = createName(level);
  if (level == Divergent || state.withProbability(65)) {
    end = generateTripCount(level);
  } else if (state.withProbability(50)) {
    // for (t = a + tid; t < b + tid; ++t)
    auto offset = [&](const TextValue &count, const TextValue &id) {
      return emitOp("arith.addi {0}, {1} overflow<nsw> : i32", {count, id});
    };
    TextValue id = emitArith("andi", {getThreadId(0), getConstant(3)});
    start = offset(getConstant(1), id);
    TextValue count = generateTripCount(level);
    end = offset(
        count, pickCorrectOrFaulty(
                   id, {emitArith("andi", {getThreadId(0), getConstant(1)})}));
    index.level = Divergent;
  } else {
    // A strided loop has a uniform trip count if the stride divides its bound.
    step = level == Subgroup ? getConstant(subgroupSize) : getBlockSize(0);
    start = level == Subgroup ? getLaneId() : getThreadId(0);
    end = emitArith("muli", {generateTripCount(level), step});
    if (injectFault())
      end = emitArith("addi", {end, getConstant(state.pickRandom(
                                        {1, subgroupSize / 2, subgroupSize}))});
    index.level = Divergent;
  }

  TextValue result = createName(level), carried = createName(level);
  // A jump past the loop is a `break`.
  withExitLabel(level, [&] {
    emitLine(
        "{0} = scf.for {1} = {2} to {3} step {4} iter_args({5} = {6}) -> i32 "
        ": i32 {",
        {result, index, start, end, step, carried,
         getConstant(state.getRandomBelow(4))});
    withNestedScope(level, [&] {
      scope.integers.insert(scope.integers.end(), {index, carried});
      generateLoopBody(level);
      emitLine("scf.yield {0} : i32", {generateInteger(level)});
    });
    emitLine("}");
  });
  scope.integers.push_back(result.as(injectFault() ? generateLevel() : level));
}

/// Generates a loop that exits on a condition from its body or at a trip count.
void BodyGenerator::generateWhileLoop() {
  UniformityLevel level = generateLevel();
  TextValue bound = generateTripCount(level), count = createName(level),
            conditionResult = createName(level);
  // The index is uniform among the threads that execute an iteration together.
  TextValue index = createName(Workgroup), afterIndex = createName();
  bool hasBreaks = state.hasJumps && state.withProbability(50);
  auto loop = [&] {
    emitLine("{0}, {1} = scf.while ({2} = {3}) : (i32) -> (i32, i1) {",
             {count, conditionResult, index, getConstant(0)});
    withNestedScope(level, [&] {
      scope.integers.push_back(index);
      generateLoopBody(level);
      TextValue bodyCondition = generateCondition(level),
                continueCondition = emitCmp("ult", {index, bound});
      if (state.withProbability(70))
        continueCondition = emitOp("arith.andi {0}, {1} : i1",
                                   {continueCondition, bodyCondition});
      emitLine("scf.condition({0}) {1}, {2} : i32, i1",
               {continueCondition, index, bodyCondition});
    });
    emitLine("} do {\n^bb0({0}: i32, {1}: i1):", {afterIndex, createName()});
    withNestedScope(level, [&] {
      if (state.withProbability(40))
        generateLoopBody(level);
      emitLine("scf.yield {0} : i32",
               {emitArith("addi", {afterIndex, getConstant(1)})});
    });
    emitLine("}");
  };
  if (hasBreaks)
    return withExitLabel(level, loop);
  loop();
  scope.integers.push_back(count.as(injectFault() ? generateLevel() : level));
  scope.conditions.push_back(conditionResult);
}

/// Generates a waterfall loop: each iteration handles the lanes whose key
/// equals that of the first active lane.
void BodyGenerator::generateWaterfallLoop() {
  TextValue key =
      emitArith("andi", {generateInteger(Divergent), getConstant(3)});
  emitLine("scf.while : () -> () {");
  withNestedScope(Divergent, [&] {
    TextValue matchesKey = emitCmp("eq", {emitReadFirstLane(key), key});
    emitIf(matchesKey, [&] { generateLoopBody(Divergent); });
    emitLine("scf.condition({0})", {emitNot(matchesKey)});
  });
  emitLine("} do {\nscf.yield\n}");
}
