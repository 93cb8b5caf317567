//===- Collectives.cpp - Generates collectives ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BodyGenerator.h"

using namespace mlir::gpusafe::judge;

TextValue BodyGenerator::emitActiveMask() {
  if (isAMD)
    return emitBallot({}, getBoolConstant(true));
  return emitOp(R"(llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32)");
}

/// Emits a ballot of `condition` as an i32. AMD ignores `members`, and a 64-bit
/// result is hashed so that all lanes affect it.
TextValue BodyGenerator::emitBallot(const TextValue &members,
                                    const TextValue &condition) {
  if (!isAMD)
    return emitOp("nvvm.vote.sync ballot {0}, {1} -> i32",
                  {members, condition});
  if (subgroupSize == 32)
    return emitOp("rocdl.ballot {0} : i32", {condition});
  TextValue wide = state.withProbability(70)
                       ? emitOp("rocdl.ballot {0} : i64", {condition})
                       : emitOp("llvm.call_intrinsic "
                                "\"llvm.amdgcn.ballot\"({0}) : (i1) -> i64",
                                {condition});
  TextValue prime = getOrEmitInPrologue(
      "prime", [&] { return emitOp("arith.constant 2147483587 : i64"); });
  return emitOp("arith.trunci {0} : i64 to i32",
                {emitOp("arith.remui {0}, {1} : i64", {wide, prime})});
}

TextValue BodyGenerator::emitReadFirstLane(const TextValue &operand) {
  if (isAMD)
    return emitOp(
        state.pickRandom(
            {"rocdl.readfirstlane {0} : i32",
             "gpu.subgroup_broadcast {0}, first_active_lane : i32",
             R"(llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" {0})"
             " : (i32) -> i32"}),
        {operand});
  TextValue mask = emitActiveMask();
  TextValue lane = emitOp(
      R"("llvm.intr.cttz"({0}) <{is_zero_poison = false}> : (i32) -> i32)",
      {mask});
  return emitOp("nvvm.shfl.sync idx {0}, {1}, {2}, {3} : i32 -> i32",
                {mask, operand, lane, getConstant(31)});
}

TextValue BodyGenerator::emitShuffle(const char *mode, const TextValue &operand,
                                     const TextValue &lane, int width) {
  TextValue result = createName(Divergent), valid = createName();
  emitLine("{0}, {1} = gpu.shuffle {2} {3}, {4}, {5} : i32",
           {result, valid, mode, operand, lane, getConstant(width)});
  if (mode == llvm::StringRef("xor") || mode == llvm::StringRef("idx"))
    return result;
  return emitOp("arith.select {0}, {1}, {2} : i32", {valid, result, operand});
}

TextValue BodyGenerator::emitReduction(const TextValue &operand,
                                       bool inClusters) {
  return emitOp("gpu.subgroup_reduce {0} {1} {2} : (i32) -> i32",
                {state.pickRandom({"add", "maxui", "minsi", "xor"}), operand,
                 inClusters ? state.pickRandom(
                                  {"cluster(size = 4)", "cluster(size = 16)",
                                   "cluster(size = 4, stride = 2)"})
                            : ""})
      .as(inClusters ? Divergent : Subgroup);
}

/// Generates a collective that any set of lanes may execute, and whose result
/// depends on that set.
TextValue BodyGenerator::generateActiveCollective(const TextValue &operand,
                                                  const TextValue &condition,
                                                  unsigned kind) {
  auto lowHalf = [&](const TextValue &wide) {
    return emitOp("arith.trunci {0} : i64 to i32", {wide});
  };
  switch (kind % 12) {
  case 0:
    return emitReduction(operand, state.withProbability(40));
  case 1:
  case 2:
  case 3:
    return emitReadFirstLane(operand).as(Subgroup);
  case 4:
  case 5:
  case 6:
    return emitBallot(isAMD ? TextValue() : emitActiveMask(), condition)
        .as(Subgroup);
  case 7:
    if (!isAMD)
      return emitOp(R"(llvm.inline_asm "activemask.b32 $0;", "=r" : () -> i32)")
          .as(Subgroup);
    if (subgroupSize == 64)
      return lowHalf(emitOp(R"(llvm.inline_asm "v_cmp_ne_u32_e64 $0, 0, $1", )"
                            R"("=s,v" {0} : (i32) -> i64)",
                            {operand}))
          .as(Subgroup);
    break;
  case 8:
    if (!isAMD)
      return emitOp("llvm.inline_asm has_side_effects "
                    R"("activemask.b32 $0;", "=r" : () -> i32)")
          .as(Subgroup);
    if (subgroupSize == 64)
      return lowHalf(emitOp("llvm.inline_asm has_side_effects "
                            R"("s_mov_b64 $0, exec", "=s" : () -> i64)"))
          .as(Subgroup);
    break;
  default:
    break;
  }
  return emitActiveMask().as(Subgroup);
}

/// Generates a butterfly reduction, which is uniform unless a fault is
/// injected.
TextValue BodyGenerator::generateButterfly() {
  TextValue value = generateInteger(Divergent);
  const char *mode = pickCorrectOrFaulty("xor", {"down"});
  const char *mnemonic =
      pickCorrectOrFaulty(state.pickRandom({"addi", "maxui"}), {"subi"});
  int skipped = pickCorrectOrFaulty(0, {1, 4, subgroupSize / 2});
  for (int offset = subgroupSize / 2; offset; offset /= 2)
    if (offset != skipped)
      value = emitArith(
          mnemonic,
          {value, emitShuffle(mode, value, getConstant(offset), subgroupSize)});
  return emitArith("andi", {value, getConstant(3)});
}

/// Generates a full-subgroup collective with a subgroup-uniform result.
TextValue BodyGenerator::generateUniformCollective() {
  switch (state.getRandomBelow(8)) {
  case 0:
    return generateButterfly();
  case 1: {
    TextValue value = generateInteger(Divergent);
    return emitArith("andi",
                     {emitReduction(value, injectFault()), getConstant(3)});
  }
  case 2: {
    TextValue all = getConstant(-1);
    return emitArith("andi", {emitBallot(all, generateCondition(Divergent)),
                              getConstant(3)});
  }
  case 3: {
    if (isAMD)
      return emitReadFirstLane(generateInteger(Divergent));
    // Half-warps that vote separately may get different results.
    TextValue mask =
        injectFault()
            ? emitArith("shli",
                        {getConstant(0xffff),
                         emitArith("andi", {getLaneId(), getConstant(16)})})
            : getConstant(-1);
    return emitZeroExtend(
        emitOp("nvvm.vote.sync {0} {1}, {2} -> i1",
               {state.pickRandom({"any", "all"}), mask,
                emitCmp("eq", {generateInteger(Divergent), getLaneId()})}));
  }
  case 4:
    if (isAMD)
      return emitOp(
          "rocdl.readlane {0}, {1} : (i32, i32) -> i32",
          {generateInteger(Divergent), getConstant(state.getRandomBelow(8))});
    // The last operand can split the warp into segments with separate source
    // lanes.
    return emitOp(
        "nvvm.shfl.sync idx {0}, {1}, {2}, {3} : i32 -> i32",
        {getConstant(-1), generateInteger(Divergent),
         getConstant(state.getRandomBelow(8)),
         getConstant(pickCorrectOrFaulty(0x1f, {0x101f, 0x181f, 3}))});
  default: {
    const char *mode = pickCorrectOrFaulty("idx", {"xor", "down"});
    TextValue value = generateInteger(Divergent);
    TextValue lane = emitArith(
        "andi", {generateInteger(pickCorrectOrFaulty(Subgroup, {Divergent})),
                 getConstant(7)});
    return emitShuffle(mode, value, lane, subgroupSize);
  }
  }
}

void BodyGenerator::emitBarrier() {
  emitLine(!isAMD && state.withProbability(30) ? "nvvm.barrier0"
                                               : "gpu.barrier");
}

void BodyGenerator::generateFullCollective() {
  if (!isAMD && state.withProbability(50)) {
    TextValue all = getConstant(-1);
    return generateMaskedCollective(all, getConstant(state.getRandomBelow(8)));
  }
  const char *mode = state.pickRandom({"xor", "xor", "up", "down", "idx"});
  TextValue value = generateInteger(Divergent);
  recordValue(emitShuffle(mode, value, getConstant(1 + state.getRandomBelow(4)),
                          subgroupSize));
}

/// Generates an NVIDIA collective for the lanes of `mask`, which include
/// `lane`.
void BodyGenerator::generateMaskedCollective(const TextValue &mask,
                                             const TextValue &lane) {
  switch (state.getRandomBelow(3)) {
  case 0:
    return emitLine("nvvm.bar.warp.sync {0} : i32", {mask});
  case 1:
    return recordValue(emitBallot(mask, generateCondition(Divergent)));
  default:
    return recordValue(
        emitOp("nvvm.shfl.sync idx {0}, {1}, {2}, {3} : i32 -> i32",
               {mask, generateInteger(Divergent), lane, getConstant(31)}));
  }
}

/// Generates a divergent branch with a collective for the lanes that take it.
void BodyGenerator::generatePartialSubgroupCollective() {
  int size = state.pickRandom({4, 8, 16});
  TextValue guard, mask, lane;
  switch (isAMD ? 0 : state.getRandomBelow(4)) {
  case 0: {
    const char *predicate = pickCorrectOrFaulty("ult", {"ne", "uge"});
    TextValue id = getLaneId();
    guard =
        emitCmp(predicate,
                {pickCorrectOrFaulty(id, {getLinearThreadId(), getThreadId(0)}),
                 getConstant(pickCorrectOrFaulty(size, {size - 1, size / 2}))});
    if (isAMD || state.withProbability(50))
      return emitIf(guard, [&] {
        TextValue value = generateInteger(Divergent);
        recordValue(emitShuffle("xor", value, getConstant(1), size));
      });
    mask = getConstant((1 << size) - 1);
    lane = getConstant(0);
    break;
  }
  case 1: {
    // Partition the subgroup into tiles, as cooperative groups do.
    lane = emitArith("andi", {getLaneId(), getConstant(-size)});
    mask = emitArith("shli", {getConstant((1 << size) - 1), lane});
    TextValue id = getLinearThreadId();
    id = pickCorrectOrFaulty(id, {emitArith("addi", {id, getConstant(2)})});
    TextValue tile = emitArith(
        "divui",
        {id, getConstant(pickCorrectOrFaulty(size, {size / 2, size + 4}))});
    guard = emitCmp(
        "ne", {emitArith("andi", {emitArith("addi", {tile, pickArgument()}),
                                  getConstant(1)}),
               getConstant(0)});
    break;
  }
  default:
    guard = generateCondition(Divergent);
    mask = emitBallot(getConstant(-1), guard);
    if (state.withProbability(30)) {
      guard = emitNot(guard);
      mask = emitArith("xori", {mask, getConstant(-1)});
    }
    if (injectFault())
      guard = state.withProbability(50)
                  ? generateCondition(Divergent)
                  : emitOp("arith.andi {0}, {1} : i1",
                           {guard, generateCondition(Divergent)});
    lane = getLaneId();
  }
  emitIf(guard, [&] {
    if (injectFault())
      return emitIf(generateCondition(Divergent),
                    [&] { generateMaskedCollective(mask, lane); });
    generateMaskedCollective(mask, lane);
  });
}

/// Generates a barrier for only the first warps, as in warp specialization.
void BodyGenerator::generateNamedBarrier() {
  int count = subgroupSize *
              (state.block[0] * state.block[1] * state.block[2] > 64 ? 2 : 1);
  TextValue guard = emitCmp(
      "ult", {getLinearThreadId(),
              getConstant(pickCorrectOrFaulty(count, {count - 8, count / 2}))});
  emitIf(guard, [&] {
    emitLine("nvvm.barrier id = {0} number_of_threads = {1}",
             {getConstant(1), getConstant(count)});
  });
}

void BodyGenerator::generateCollective() {
  UniformityLevel control = injectFault() ? Workgroup : getControlLevel();
  if (control == Workgroup && state.withProbability(40))
    return !isAMD && state.withProbability(10) ? generateNamedBarrier()
                                               : emitBarrier();
  if (control >= Subgroup && state.withProbability(50))
    return state.withProbability(30) ? generatePartialSubgroupCollective()
                                     : generateFullCollective();
  TextValue value = generateInteger(Divergent),
            vote = generateCondition(Divergent);
  TextValue result =
      generateActiveCollective(value, vote, state.getRandomBelow(12));
  recordValue(result);
  if (state.withProbability(40))
    scope.integers.push_back(result);
}
