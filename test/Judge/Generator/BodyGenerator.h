//===- BodyGenerator.h - Generates a random function body -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The generator tracks the intended uniformity of each value and of the control
// flow, so that most collectives are legal. The kernel of a seed depends on the
// order of the calls to the random number generator, which must not change.

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_BODYGENERATOR_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_BODYGENERATOR_H

#include "DataGenerator.h"

namespace mlir::gpusafe::judge {

/// Unregistered placeholder ops for a goto, a label and an early return. They
/// are replaced once the enclosing regions have been lowered to a CFG.
constexpr StringLiteral jumpOp = "judge.jump", labelOp = "judge.label",
                        returnOp = "judge.return";

/// A function of type `(out, in, a, b, c, cell) -> i32`, where `cell` points to
/// an i32 in the caller's private memory. With typed data, it also takes
/// `operands` and `results`.
struct Signature {
  std::string name;
  /// The uniformity of the calls, of the parameters `a` to `c`, and of the
  /// result.
  UniformityLevel controlLevel, parameters, result;
};

class BodyGenerator : public DataGenerator {
public:
  /// Generates about `size` statements. `signature` is null for a kernel.
  BodyGenerator(GeneratorState &state, ArrayRef<Signature> callees,
                Signature *signature, int size);

private:
  struct Label {
    unsigned number;
    /// The uniformity that the condition of a jump to this label must have.
    UniformityLevel level;
  };
  /// The state at the current insertion point.
  struct Scope {
    /// The i32 and i1 values that dominate the insertion point.
    std::vector<TextValue> integers, conditions;
    std::vector<Label> labels;
    /// The uniformity of the control flow at the insertion point.
    UniformityLevel controlLevel = Workgroup;
    /// The control uniformity of the outermost loop, which a return must
    /// preserve.
    UniformityLevel loopControlLevel = Divergent;
    unsigned depth = 0;
    bool mayRepeat = false;
  };
  using Action = function_ref<void()>;

  // Values.cpp
  UniformityLevel getControlLevel() const {
    return std::min(scope.controlLevel, levelAfterReturns);
  }
  UniformityLevel generateLevel();
  std::optional<TextValue> pickExistingValue(ArrayRef<TextValue> operands,
                                             UniformityLevel level);
  /// Returns an i32 value whose uniformity is at least `level`.
  TextValue generateInteger(UniformityLevel level);
  TextValue generateCondition(UniformityLevel level);
  TextValue pickArgument() { return scope.integers[state.getRandomBelow(3)]; }
  TextValue generateTripCount(UniformityLevel level);
  void recordValue(const TextValue &value) {
    emitOutputStore(value, scope.mayRepeat);
  }
  void generateArithmetic();
  TextValue getPrivateVariable(UniformityLevel level);
  TextValue emitPrivateLoad(const TextValue &address);
  void emitPrivateStore(const TextValue &value, const TextValue &address);
  void generatePrivateAccess();

  // UniformIdioms.cpp
  TextValue generateIdiom(UniformityLevel level);
  TextValue generateSubgroupUniformInteger();
  TextValue generateSubgroupUniformCondition();
  TextValue generateWorkgroupUniformInteger();
  TextValue generateWorkgroupUniformCondition();
  TextValue generateMemoryBroadcast();

  // Expressions.cpp
  TextValue generateExpressionLeaf();
  TextValue generateExpressionConstant();
  TextValue generateExpression(unsigned depth);
  TextValue generateExpressionCondition(unsigned depth);
  void generateGuardedCollective();

  // Collectives.cpp
  TextValue emitActiveMask();
  TextValue emitBallot(const TextValue &members, const TextValue &condition);
  TextValue emitReadFirstLane(const TextValue &operand);
  TextValue emitShuffle(const char *mode, const TextValue &operand,
                        const TextValue &lane, int width);
  TextValue emitReduction(const TextValue &operand, bool inClusters);
  TextValue generateActiveCollective(const TextValue &operand,
                                     const TextValue &condition, unsigned kind);
  TextValue generateUniformCollective();
  TextValue generateButterfly();
  void emitBarrier();
  void generateFullCollective();
  void generateMaskedCollective(const TextValue &mask, const TextValue &lane);
  void generatePartialSubgroupCollective();
  void generateNamedBarrier();
  void generateCollective();

  // Statements.cpp
  void generateStatement();
  void generateStatements(unsigned minCount = 1);
  /// Runs `action` in a nested scope whose entry condition has uniformity
  /// `level`.
  void withNestedScope(UniformityLevel level, Action action);
  void emitIf(const TextValue &condition, Action action);
  void generateIf();
  void generateIfWithResults();
  void generateCorrelatedBranches();
  void generateIdenticalArms();
  void generateSinkableCollective();
  void generateSwitch();
  void generateCall();
  void generateTrap();

  // DataStatements.cpp
  DataValue generateTypedCollective();
  DataValue generateTypedExchange();
  void generateDataStatement();

  // Loops.cpp
  void generateLoopBody(UniformityLevel level);
  void generateForLoop();
  void generateWhileLoop();
  void generateWaterfallLoop();

  // Jumps.cpp
  Label createLabel() {
    Label label = {state.numLabels, getControlLevel()};
    ++state.numLabels;
    return label;
  }
  void emitJump(Label label);
  void emitLabel(Label label);
  /// Runs `action` with a label after its code, to which it may generate jumps.
  void withExitLabel(UniformityLevel level, Action action);
  void generateJump();
  void generateEarlyReturn();
  void generateShortCircuit();
  void generateIrreducibleLoop();

  ArrayRef<Signature> callees;
  Signature *signature;
  int remainingStatements;
  Scope scope;
  /// The control uniformity that remains after the early returns so far.
  UniformityLevel levelAfterReturns = Workgroup;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_BODYGENERATOR_H
