//===- Jumps.cpp - Generates unstructured control flow --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The code after a label may use only values that dominate each jump to it.

#include "BodyGenerator.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir::gpusafe::judge;

void BodyGenerator::emitJump(Label label) {
  emitLine(R"("{0}"() {label = {1}} : () -> ())",
           {jumpOp.str(), std::to_string(label.number)});
}

void BodyGenerator::emitLabel(Label label) {
  emitLine(R"("{0}"() {label = {1}} : () -> ())",
           {labelOp.str(), std::to_string(label.number)});
}

void BodyGenerator::withExitLabel(UniformityLevel level, Action action) {
  if (!state.hasJumps)
    return action();
  Label end = createLabel();
  end.level = std::min(end.level, level);
  llvm::SaveAndRestore outer(scope);
  scope.labels.push_back(end);
  action();
  emitLabel(end);
}

void BodyGenerator::generateJump() {
  // Most jumps target the end or the exit of the innermost loop.
  unsigned numCandidates = scope.labels.size();
  if (state.withProbability(80))
    numCandidates = std::min(numCandidates, 2u);
  Label label = scope.labels[scope.labels.size() - 1 -
                             state.getRandomBelow(numCandidates)];
  if (label.level > getControlLevel() && !injectFault())
    return generateCollective();
  emitIf(generateCondition(injectFault() ? generateLevel() : label.level), [&] {
    if (state.withProbability(40))
      generateStatement();
    emitJump(label);
  });
}

void BodyGenerator::generateEarlyReturn() {
  if (scope.loopControlLevel > getControlLevel() && !injectFault())
    return generateCollective();
  TextValue condition =
      generateCondition(std::max(generateLevel(), scope.loopControlLevel));
  emitIf(condition, [&] {
    if (state.withProbability(40))
      generateStatement();
    if (signature)
      emitLine(R"("{0}"({1}) : (i32) -> ())",
               {returnOp.str(), getConstant(state.getRandomBelow(4))});
    else
      emitLine(R"("{0}"() : () -> ())", {returnOp.str()});
  });
  if (!injectFault())
    levelAfterReturns = std::min(getControlLevel(), condition.level);
}

/// Generates `if (first || second)`.
void BodyGenerator::generateShortCircuit() {
  UniformityLevel level = generateLevel();
  Label body = createLabel();
  emitIf(generateCondition(level), [&] { emitJump(body); });
  llvm::SaveAndRestore outer(scope);
  Scope dominating = scope;
  scope.controlLevel = std::min(scope.controlLevel, level);
  emitIf(generateCondition(level), [&] {
    scope.integers = dominating.integers;
    scope.conditions = dominating.conditions;
    emitLabel(body);
    generateStatements();
  });
}

/// Generates a cycle with a second entry in its middle. The iteration count is
/// in memory, because no SSA value dominates both entries.
void BodyGenerator::generateIrreducibleLoop() {
  UniformityLevel level = generateLevel();
  TextValue counter =
      getOrEmitInPrologue("counter" + std::to_string(state.numLabels), [&] {
        return emitOp(
            "llvm.alloca {0} x i32 : (i32) -> !llvm.ptr<{1}>",
            {getConstant(1), std::to_string(state.getPrivateSpace())});
      });
  Label middle = createLabel();
  TextValue bound = generateTripCount(level),
            entersMiddle = generateCondition(level);
  emitPrivateStore(getConstant(0), counter);
  emitIf(entersMiddle, [&] { emitJump(middle); });
  withExitLabel(level, [&] {
    emitLine("scf.while : () -> () {");
    withNestedScope(level, [&] { generateLoopBody(level); });
    emitLabel(middle);
    TextValue count =
        emitArith("addi", {emitPrivateLoad(counter), getConstant(1)});
    emitPrivateStore(count, counter);
    withNestedScope(level, [&] {
      scope.integers.push_back(count.as(injectFault() ? Workgroup : level));
      if (state.withProbability(60))
        generateLoopBody(level);
    });
    emitLine("scf.condition({0})", {emitCmp("ule", {count, bound})});
    emitLine("} do {\nscf.yield\n}");
  });
}
