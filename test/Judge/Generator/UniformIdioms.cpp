//===- UniformIdioms.cpp - Generates uniform values -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each idiom computes a uniform value in a way that the checker should accept,
// such as `tid / 32`. An injected fault makes it slightly wrong, such as `tid /
// 24`, so that an unsound rule would accept a divergent kernel.

#include "BodyGenerator.h"
#include "KernelGenerator.h"

using namespace mlir::gpusafe::judge;

TextValue BodyGenerator::generateIdiom(UniformityLevel level) {
  if (state.withProbability(15))
    return emitPrivateLoad(getPrivateVariable(level));
  if (level == Divergent) {
    if (state.withProbability(60))
      return getOrEmitInPrologue(
          "own", [&] { return emitInputLoad(getGlobalThreadId()); });
    return emitArith("andi", {getLinearThreadId(), getConstant(7)});
  }
  if (getControlLevel() >= level &&
      state.withProbability(level == Subgroup ? 35 : 20))
    return level == Subgroup ? generateUniformCollective()
                             : generateMemoryBroadcast();
  return level == Subgroup ? generateSubgroupUniformInteger()
                           : generateWorkgroupUniformInteger();
}

TextValue BodyGenerator::generateSubgroupUniformInteger() {
  int shift = llvm::Log2_32(subgroupSize);
  bool hasWholeRows = state.block[0] % subgroupSize == 0;
  TextValue id = getLinearThreadId();
  if (state.withProbability(30) && (hasWholeRows || injectFault())) {
    if (state.block[1] > 1 && state.withProbability(60))
      return getThreadId(1);
    id = getThreadId(0);
  } else if (state.block[1] > 1 && injectFault()) {
    TextValue row = emitArith(
        "muli",
        {getThreadId(1), getConstant(state.block[0] +
                                     state.pickRandom({1, subgroupSize / 2}))});
    id = emitArith("addi", {row, getThreadId(0)});
  } else if (state.withProbability(15) &&
             (state.block[0] * state.block[1] * state.block[2] % subgroupSize ==
                  0 ||
              injectFault())) {
    id = getGlobalThreadId();
  }

  int size = pickCorrectOrFaulty(
      subgroupSize, {subgroupSize / 2, subgroupSize - 8, subgroupSize + 16});
  switch (state.getRandomBelow(13)) {
  case 0: {
    const char *mnemonic = state.pickRandom({"shrui", "shrsi"});
    return emitArith(
        mnemonic, {id, getConstant(pickCorrectOrFaulty(shift, {shift - 1}))});
  }
  case 1:
    return emitArith("andi",
                     {id, getConstant(pickCorrectOrFaulty(
                              state.pickRandom({-subgroupSize, subgroupSize}),
                              {-subgroupSize / 2, subgroupSize + 1}))});
  case 2:
    return emitArith("subi", {id, emitArith("remui", {id, getConstant(size)})});
  case 3:
    return emitArith("subi",
                     {pickCorrectOrFaulty(id, {getThreadId(0)}), getLaneId()});
  case 4:
    return emitArith("subi", {emitArith("ori", {id, getConstant(size - 1)}),
                              getConstant(size - 1)});
  case 5: {
    const char *mnemonic = state.pickRandom({"addi", "subi"});
    id = emitArith(
        mnemonic,
        {id, getConstant(pickCorrectOrFaulty(
                 subgroupSize, {1, subgroupSize / 2, subgroupSize - 1}))});
    break;
  }
  case 6:
    id = emitArith(
        "addi", {id, emitArith("muli", {pickArgument(), getConstant(size)})});
    size = subgroupSize;
    break;
  case 7: {
    int factor = state.pickRandom({2, 3, 4});
    id = emitArith("muli", {id, getConstant(factor)});
    size = subgroupSize * pickCorrectOrFaulty(factor, {factor - 1, factor + 1});
    break;
  }
  case 8:
    id = emitArith(
        "remui",
        {id, getConstant(pickCorrectOrFaulty(
                 2 * subgroupSize, {subgroupSize + 8, subgroupSize * 3 / 2}))});
    break;
  case 9: {
    // An i8 wraps, which preserves uniformity only at a subgroup boundary.
    id = emitArith(
        "addi",
        {id, getConstant(pickCorrectOrFaulty(256 - subgroupSize, {250, 120}))});
    id = emitOp("arith.{0} {1} : i8 to i32",
                {state.pickRandom({"extui", "extsi"}),
                 emitOp("arith.trunci {0} : i32 to i8", {id})});
    return emitArith("shrsi", {id, getConstant(shift)});
  }
  case 10: {
    TextValue uniformValue = pickArgument();
    id = emitArith(
        "xori",
        {id, pickCorrectOrFaulty(uniformValue,
                                 {emitArith("shli", {id, getConstant(2)})})});
    break;
  }
  default:
    break;
  }
  // Signed division rounds towards zero, so it is divergent for negative IDs.
  const char *mnemonic = pickCorrectOrFaulty("divui", {"divsi"});
  return emitArith(mnemonic, {id, getConstant(size)});
}

TextValue BodyGenerator::generateSubgroupUniformCondition() {
  bool hasWholeRows = state.block[0] % subgroupSize == 0;
  TextValue id = state.withProbability(40) && (hasWholeRows || injectFault())
                     ? getThreadId(0)
                     : getLinearThreadId();
  int size = pickCorrectOrFaulty(
      subgroupSize, {subgroupSize / 2, subgroupSize + 1, subgroupSize - 1});
  switch (state.getRandomBelow(5)) {
  case 0: {
    const char *predicate = pickCorrectOrFaulty(
        state.pickRandom({"ule", "ugt", "sgt"}), {"ult", "eq"});
    return emitCmp(predicate, {id, getConstant(size - 1)});
  }
  case 1: {
    const char *predicate = pickCorrectOrFaulty("ult", {"ule"});
    return emitCmp(predicate, {id, emitArith("muli", {pickArgument(),
                                                      getConstant(size)})});
  }
  case 2:
    return emitCmp("ult", {emitArith("subi", {id, getConstant(size)}),
                           getConstant(subgroupSize)});
  case 3: {
    const char *predicate = pickCorrectOrFaulty("ugt", {"uge"});
    return emitCmp(predicate, {getConstant(size), id});
  }
  default: {
    const char *predicate = pickCorrectOrFaulty(
        state.pickRandom({"ult", "slt", "uge"}), {"ule", "ugt"});
    return emitCmp(predicate, {id, getConstant(size)});
  }
  }
}

TextValue BodyGenerator::generateWorkgroupUniformInteger() {
  TextValue id =
      state.withProbability(50) ? getThreadId(0) : getLinearThreadId();
  switch (state.getRandomBelow(9)) {
  case 0:
  case 1:
    return getGpuIndex("block_id x", Workgroup);
  case 2:
    return emitArith("addi",
                     {getGpuIndex("grid_dim x", Workgroup), pickArgument()});
  case 3:
  case 4: {
    TextValue index =
        injectFault()
            ? state.withProbability(50) ? generateSubgroupUniformInteger() : id
            : generateInteger(Workgroup);
    return emitInputLoad(emitArith("andi", {index, getConstant(7)}));
  }
  case 5: {
    TextValue sum = emitArith("addi", {pickArgument(), id});
    if (injectFault()) {
      const char *mnemonic = state.pickRandom({"andi", "addi", "minui"});
      sum = emitArith(mnemonic, {sum, state.withProbability(50)
                                          ? getConstant(subgroupSize - 1)
                                          : id});
    }
    return emitArith(
        "subi", {sum, pickCorrectOrFaulty(id, {getThreadId(0), getLaneId()})});
  }
  case 6: {
    TextValue twice =
        emitArith("shli", {id, getConstant(pickCorrectOrFaulty(1, {2}))});
    return emitArith(
        "subi",
        {emitArith("addi", {emitArith("addi", {id, pickArgument()}), id}),
         twice});
  }
  case 7: {
    // Every thread ID is less than the block size.
    unsigned size = state.block[0];
    if (state.hasKnownBlockSize)
      return emitArith(
          "divui",
          {getThreadId(0), getConstant(pickCorrectOrFaulty(size, {size - 1}))});
    TextValue global = getGlobalThreadId();
    return emitArith(
        "divui",
        {pickCorrectOrFaulty(global, {emitArith("addi", {id, getConstant(1)})}),
         getBlockSize(0)});
  }
  default:
    return pickArgument();
  }
}

TextValue BodyGenerator::generateWorkgroupUniformCondition() {
  TextValue id = getThreadId(0);
  switch (state.getRandomBelow(4)) {
  case 0: {
    const char *predicate = pickCorrectOrFaulty("ult", {"ne"});
    return emitCmp(
        predicate,
        {pickCorrectOrFaulty(id, {emitArith("addi", {id, getConstant(1)})}),
         getBlockSize(0)});
  }
  case 1:
    // The thread IDs cancel in an inequality only if the sums cannot wrap.
    if (injectFault())
      return emitCmp("ult", {emitArith("subi", {id, pickArgument()}),
                             emitArith("addi", {id, pickArgument()})});
    return emitCmp(
        "slt",
        {emitOp("arith.addi {0}, {1} overflow<nsw> : i32",
                {emitArith("andi", {pickArgument(), getConstant(7)}), id}),
         emitOp("arith.addi {0}, {1} overflow<nsw> : i32",
                {getConstant(3), id})});
  case 2: {
    TextValue sum = emitArith("addi", {id, pickArgument()});
    const char *mnemonic = pickCorrectOrFaulty("addi", {"xori", "ori"});
    return emitCmp("eq", {sum, emitArith(mnemonic, {id, pickArgument()})});
  }
  default: {
    // A bounds check is uniform only if the bound is a multiple of the block
    // size.
    TextValue count = pickArgument(), size = getBlockSize(0);
    TextValue bound =
        emitArith("muli", {count, pickCorrectOrFaulty(size, {getConstant(9)})});
    TextValue first = emitArith(
        "muli", {getGpuIndex("block_id x", Workgroup), getBlockSize(0)});
    return emitCmp("ult", {emitArith("addi", {first, id}), bound});
  }
  }
}

/// Generates a broadcast: each thread writes its own word, and after a barrier
/// all threads read the same word.
TextValue BodyGenerator::generateMemoryBroadcast() {
  if (!isAMD && state.withProbability(25))
    return emitOp("nvvm.barrier #nvvm.reduction<{0}> {1} -> i32",
                  {state.pickRandom({"popc", "and", "or"}),
                   emitZeroExtend(generateCondition(Divergent))});
  TextValue value = generateInteger(Divergent), ownSlot = getLinearThreadId();
  TextValue chosen =
      state.withProbability(50)
          ? getConstant(state.getRandomBelow(4))
          : emitArith("andi", {generateInteger(Workgroup), getConstant(7)});
  if (injectFault())
    chosen = emitArith(
        "andi",
        {state.withProbability(50) ? generateSubgroupUniformInteger() : ownSlot,
         getConstant(7)});

  TextValue result;
  emitBarrier();
  if (state.hasWorkgroupMemRef && !signature) {
    const char *type = "memref<256xi32, #gpu.address_space<workgroup>>";
    auto toIndex = [&](const TextValue &index) {
      return emitOp("arith.index_cast {0} : i32 to index", {index});
    };
    emitLine("memref.store {0}, %tile[{1}] : {2}",
             {value, toIndex(ownSlot), type});
    emitBarrier();
    return emitOp("memref.load %tile[{0}] : {1}", {toIndex(chosen), type});
  }
  bool isGlobal = state.withProbability(20);
  auto locate = [&](const TextValue &thread) {
    if (!isGlobal)
      return emitGEP(getOrEmitInPrologue(
                         "shared",
                         [&] {
                           return emitOp("llvm.mlir.addressof @shared{0} : "
                                         "!llvm.ptr<3>",
                                         {std::to_string(state.seed)});
                         }),
                     thread, 3);
    TextValue owner = emitArith(
        "addi", {emitArith("subi", {getGlobalThreadId(), ownSlot}), thread});
    return emitGEP(
        "%out",
        emitArith("addi",
                  {emitArith("muli", {owner, getConstant(wordsPerThread)}),
                   getConstant(wordsPerThread - 1)}),
        1);
  };
  const char *pointer = isGlobal ? "!llvm.ptr<1>" : "!llvm.ptr<3>";
  emitLine("llvm.store {0}, {1} : i32, {2}", {value, locate(ownSlot), pointer});
  emitBarrier();
  return emitOp("llvm.load {0} : {1} -> i32", {locate(chosen), pointer});
}
