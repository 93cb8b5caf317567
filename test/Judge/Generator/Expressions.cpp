//===- Expressions.cpp - Random arithmetic on thread IDs ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The idioms test individual transfer functions of the uniformity analysis.
// Random expressions test their composition: many are uniform by chance, and
// many more are nearly uniform.

#include "BodyGenerator.h"

using namespace mlir::gpusafe::judge;

TextValue BodyGenerator::generateExpressionLeaf() {
  switch (state.getRandomBelow(10)) {
  case 0:
    return getThreadId(state.block[1] > 1);
  case 1:
    return getLaneId();
  case 2:
    return state.withProbability(50) ? getBlockSize(0)
                                     : getGpuIndex("block_id x", Workgroup);
  case 3:
    return pickArgument();
  case 4:
    return emitArith(
        "muli",
        {pickArgument(),
         getConstant(state.pickRandom({8, subgroupSize, 2 * subgroupSize}))});
  case 5:
    return generateExpressionConstant();
  case 6:
    return getGlobalThreadId();
  default:
    return state.withProbability(50) ? getThreadId(0) : getLinearThreadId();
  }
}

TextValue BodyGenerator::generateExpressionConstant() {
  int round = state.pickRandom({subgroupSize, subgroupSize, subgroupSize / 2,
                                2 * subgroupSize, 3 * subgroupSize, 4});
  return getConstant(round + state.pickRandom({0, 0, 0, 0, -1, 1}));
}

TextValue BodyGenerator::generateExpression(unsigned depth) {
  if (!depth)
    return generateExpressionLeaf();
  TextValue left = generateExpression(depth - 1);
  auto right = [&] { return generateExpression(state.getRandomBelow(depth)); };
  switch (state.getRandomBelow(12)) {
  case 0:
  case 1:
    return emitArith("addi", {left, right()});
  case 2:
    return emitArith("subi", {left, right()});
  case 3: {
    const char *mnemonic =
        state.pickRandom({"andi", "ori", "xori", "minui", "maxsi"});
    return emitArith(mnemonic, {left, right()});
  }
  case 4: {
    const char *mnemonic = state.pickRandom({"andi", "ori", "xori", "muli"});
    return emitArith(
        mnemonic,
        {left, state.withProbability(50)
                   ? generateExpressionConstant()
                   : getConstant(state.pickRandom({-subgroupSize, -1, 2, 3}))});
  }
  case 5: {
    const char *mnemonic = state.pickRandom({"shli", "shrui", "shrsi"});
    return emitArith(mnemonic,
                     {left, getConstant(1 + state.getRandomBelow(6))});
  }
  case 6: {
    const char *mnemonic =
        state.pickRandom({"divui", "divsi", "remui", "remsi"});
    return emitArith(mnemonic, {left, generateExpressionConstant()});
  }
  case 7:
    return emitOp("arith.{0} {1} : i8 to i32",
                  {state.pickRandom({"extui", "extsi"}),
                   emitOp("arith.trunci {0} : i32 to i8", {left})});
  case 8:
    return emitOp("arith.select {0}, {1}, {2} : i32",
                  {generateExpressionCondition(depth - 1), left, right()});
  case 9:
    if (getControlLevel() >= Subgroup) {
      const char *mode = state.pickRandom({"xor", "idx"});
      return emitShuffle(
          mode, left,
          state.withProbability(60)
              ? getConstant(state.pickRandom({0, 1, 8, subgroupSize / 2}))
              : emitArith("andi", {right(), getConstant(subgroupSize - 1)}),
          subgroupSize);
    }
    [[fallthrough]];
  default:
    return left;
  }
}

TextValue BodyGenerator::generateExpressionCondition(unsigned depth) {
  const char *predicate = state.pickRandom({"ult", "slt", "sle", "ugt", "eq"});
  TextValue left = generateExpression(depth);
  if (state.withProbability(50))
    return emitCmp(predicate,
                   {left, state.withProbability(50)
                              ? generateExpressionConstant()
                              : generateExpression(state.getRandomBelow(2))});
  const char *mnemonic = state.pickRandom({"divui", "divui", "divsi"});
  TextValue high = emitArith(
      mnemonic, {left, getConstant(state.pickRandom(
                           {subgroupSize, subgroupSize, 2 * subgroupSize}))});
  return emitCmp(predicate,
                 {emitArith("andi", {high, getConstant(3)}), getConstant(1)});
}

/// Generates a collective under a random condition of unknown uniformity.
void BodyGenerator::generateGuardedCollective() {
  state.hasInjectedFault = true;
  emitIf(generateExpressionCondition(1 + state.getRandomBelow(3)).as(Workgroup),
         [&] {
           if (state.withProbability(20))
             return emitBarrier();
           generateFullCollective();
         });
}
