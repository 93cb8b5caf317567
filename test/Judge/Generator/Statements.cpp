//===- Statements.cpp - Generates branches, switches and calls ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BodyGenerator.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir::gpusafe::judge;

static constexpr unsigned maxDepth = 3;

BodyGenerator::BodyGenerator(GeneratorState &state,
                             llvm::ArrayRef<Signature> callees,
                             Signature *signature, int size)
    : DataGenerator(state), callees(callees), signature(signature),
      remainingStatements(size) {
  UniformityLevel parameters = signature ? signature->parameters : Workgroup;
  scope.integers = {{"%a", parameters}, {"%b", parameters}, {"%c", parameters}};
  scope.controlLevel = signature ? signature->controlLevel : Workgroup;
  scope.mayRepeat = signature;
  while (remainingStatements > 0)
    generateStatement();
  if (!signature) {
    if (state.hasData)
      generateDataStatement();
    generateCollective();
    emitLine("gpu.return");
    return;
  }
  TextValue result = generateInteger(generateLevel());
  signature->result = std::min(result.level, levelAfterReturns);
  emitLine("func.return {0} : i32", {result});
}

void BodyGenerator::generateStatement() {
  --remainingStatements;
  unsigned canNest = scope.depth < maxDepth && remainingStatements > 0;
  unsigned jumps = state.hasJumps;
  const std::pair<void (BodyGenerator::*)(), unsigned> choices[] = {
      {nullptr, 6},
      {&BodyGenerator::generateCollective, 12},
      {&BodyGenerator::generateArithmetic, 3},
      {&BodyGenerator::generatePrivateAccess, 5},
      {&BodyGenerator::generateCall, callees.empty() ? 0 : 6},
      {&BodyGenerator::generateTrap, 1},
      {&BodyGenerator::generateDataStatement, state.hasData ? 30 : 0},
      {&BodyGenerator::generateGuardedCollective,
       state.hasRandomGuards && getControlLevel() >= Subgroup ? 24 : 0},
      {&BodyGenerator::generateIf, 16 * canNest},
      {&BodyGenerator::generateIfWithResults, 8 * canNest},
      {&BodyGenerator::generateIdenticalArms, 2 * canNest},
      {&BodyGenerator::generateSinkableCollective, 2 * canNest},
      {&BodyGenerator::generateCorrelatedBranches,
       canNest * state.divergencePercent / 8},
      {&BodyGenerator::generateSwitch, 3 * canNest},
      {&BodyGenerator::generateForLoop, 5 * canNest},
      {&BodyGenerator::generateWhileLoop, 4 * canNest},
      {&BodyGenerator::generateWaterfallLoop, canNest},
      {&BodyGenerator::generateJump, scope.labels.empty() ? 0 : 16 * jumps},
      {&BodyGenerator::generateEarlyReturn, 3 * jumps},
      {&BodyGenerator::generateShortCircuit, 3 * jumps * canNest},
      {&BodyGenerator::generateIrreducibleLoop, 3 * jumps * canNest}};
  size_t index = state.pickWeightedIndex(
      llvm::to_vector(llvm::make_second_range(choices)));
  if (auto choice = choices[index].first)
    return (this->*choice)();
  recordValue(generateInteger(generateLevel()));
}

void BodyGenerator::generateStatements(unsigned minCount) {
  for (unsigned left = minCount + state.getRandomBelow(3); left; --left)
    generateStatement();
}

void BodyGenerator::withNestedScope(UniformityLevel level, Action action) {
  llvm::SaveAndRestore outer(scope);
  scope.controlLevel = std::min(scope.controlLevel, level);
  ++scope.depth;
  action();
}

void BodyGenerator::emitIf(const TextValue &condition, Action action) {
  emitLine("scf.if {0} {", {condition});
  withNestedScope(condition.level, action);
  emitLine("scf.yield\n}");
}

void BodyGenerator::generateIf() {
  TextValue condition = generateCondition(generateLevel());
  emitIf(condition, [&] { generateStatements(); });
  if (state.withProbability(30)) {
    emitLine("else {");
    withNestedScope(condition.level, [&] { generateStatements(); });
    emitLine("scf.yield\n}");
  }
}

/// Generates an `scf.if` with results. A phi of constants can be mistaken for
/// uniform, and makes a later branch a candidate for jump threading.
void BodyGenerator::generateIfWithResults() {
  TextValue condition = generateCondition(generateLevel());
  UniformityLevel level = injectFault() ? generateLevel() : condition.level;
  TextValue result = createName(level), conditionResult = createName(level);
  emitLine("{0}, {1} = scf.if {2} -> (i32, i1) {",
           {result, conditionResult, condition});
  bool constantCondition = state.withProbability(50);
  auto getNextConstantCondition = [&] {
    constantCondition = !constantCondition;
    return getBoolConstant(constantCondition);
  };
  for (const char *closing : {"} else {", "}"}) {
    withNestedScope(condition.level, [&] {
      generateStatements(0);
      emitLine("scf.yield {0}, {1} : i32, i1",
               {state.withProbability(60) ? getConstant(state.getRandomBelow(4))
                                          : generateInteger(level),
                state.withProbability(60) ? getNextConstantCondition()
                                          : generateCondition(level)});
    });
    emitLine(closing);
  }
  scope.integers.push_back(result);
  scope.conditions.push_back(conditionResult);
}

/// Generates two branches where the first condition implies the second on one
/// edge, so that jump threading can bypass the join between them.
void BodyGenerator::generateCorrelatedBranches() {
  TextValue tested = generateInteger(Divergent);
  auto emitLessThan = [&] {
    return emitCmp("ult", {tested, getConstant(1 + state.getRandomBelow(6))});
  };
  emitIf(emitLessThan(), [&] { recordValue(tested); });
  emitIf(state.withProbability(70) ? emitLessThan() : emitNot(emitLessThan()),
         [&] {
           generateCollective();
           if (state.withProbability(40))
             generateStatement();
         });
}

/// Generates the same collective in both arms of a branch, as a candidate for
/// hoisting, sinking and tail merging.
void BodyGenerator::generateIdenticalArms() {
  TextValue value = generateInteger(Divergent),
            vote = generateCondition(Divergent), result = createName();
  bool hasBarriers = injectFault();
  unsigned kind = state.getRandomBelow(12);
  emitLine("{0} = scf.if {1} -> i32 {",
           {result, generateCondition(generateLevel())});
  std::mt19937_64 start = state.random;
  for (const char *closing : {"} else {", "}"}) {
    state.random = start;
    if (hasBarriers)
      emitBarrier();
    emitLine("scf.yield {0} : i32",
             {generateActiveCollective(value, vote, kind)});
    emitLine(closing);
  }
  recordValue(result);
}

/// Generates a collective whose result only one arm uses, as a candidate for
/// sinking.
void BodyGenerator::generateSinkableCollective() {
  TextValue value = generateInteger(Divergent),
            vote = generateCondition(Divergent);
  TextValue result =
      getControlLevel() >= Subgroup && state.withProbability(40)
          ? emitShuffle("xor", value, getConstant(1), subgroupSize)
          : generateActiveCollective(value, vote, state.getRandomBelow(12));
  emitIf(generateCondition(Divergent), [&] { recordValue(result); });
}

/// Generates a switch. In a CFG, a case may fall through to the next one.
void BodyGenerator::generateSwitch() {
  TextValue key =
      emitArith("andi", {generateInteger(generateLevel()), getConstant(3)});
  TextValue result = createName(key.level);
  emitLine("{0} = scf.index_switch {1} -> i32",
           {result, emitOp("arith.index_cast {0} : i32 to index", {key})});
  std::optional<Label> fallthroughLabel;
  for (int arm = state.getRandomBelow(2); arm <= 3; ++arm) {
    emitLine(arm == 3 ? "default {" : "case " + std::to_string(arm) + " {");
    withNestedScope(key.level, [&] {
      if (fallthroughLabel)
        emitLabel(*fallthroughLabel);
      fallthroughLabel.reset();
      if (state.withProbability(60))
        generateStatement();
      if (arm < 3 && state.hasJumps && state.withProbability(25)) {
        fallthroughLabel = createLabel();
        emitJump(*fallthroughLabel);
      }
      emitLine("scf.yield {0} : i32", {getConstant(state.getRandomBelow(4))});
    });
    emitLine("}");
  }
  scope.integers.push_back(result);
}

void BodyGenerator::generateCall() {
  const Signature &callee = callees[state.getRandomBelow(callees.size())];
  if (callee.controlLevel > getControlLevel() && !injectFault())
    return generateCollective();
  TextValue result = emitOp(
      "func.call @{0}(%out, %in, {1}, {2}, {3}, {4}{6}) : (!llvm.ptr<1>, "
      "!llvm.ptr<1>, i32, i32, i32, !llvm.ptr<{5}>{7}) -> i32",
      {callee.name, generateInteger(callee.parameters),
       generateInteger(callee.parameters), generateInteger(callee.parameters),
       getPrivateVariable(
           pickCorrectOrFaulty(Divergent, {Subgroup, Workgroup})),
       std::to_string(state.getPrivateSpace()),
       state.hasData ? ", %operands, %results" : "",
       state.hasData ? ", !llvm.ptr<1>, !llvm.ptr<1>" : ""});
  scope.integers.push_back(result.as(callee.result));
}

/// Generates a trap whose condition is false for every input, but not provably.
void BodyGenerator::generateTrap() {
  emitIf(emitCmp("ugt", {emitInputLoad(getLinearThreadId()), getConstant(99)}),
         [&] {
           emitLine("llvm.intr.trap");
           if (state.hasUnreachable)
             emitLine(R"("{0}"() {traps} : () -> ())", {returnOp.str()});
         });
}
