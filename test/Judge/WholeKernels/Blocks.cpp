//===- Blocks.cpp - Kernels whose threads cooperate -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A block, or a subgroup, processes one row of a matrix or one part of a
// vector, in a random sequence of *phases*. All its threads execute each phase.
// A softmax is such a sequence:
//
//   reduce the columns to a maximum; reduce them to a sum; store each column

#include "KernelWriter.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;
using mlir::gpusafe::interpreter::Dim3;

ScalarValues KernelWriter::emitColumnLoop(const ScalarValues &initial,
                                          LoopBody body) {
  auto emitBody = [&](const TextValue &column, const ScalarValues &values) {
    scope.axes.clear();
    for (const std::optional<Axis> &axis : {columns.row, columns.repetition})
      if (axis)
        scope.axes.push_back(*axis);
    scope.axes.push_back({column, columns.columnCount, true});
    scope.iterationBudget = 3;
    return body(column, values);
  };
  TextValue end = getExtent(columns.columnCount);
  if (!columns.step)
    return emitIfElse(
        emitLessThan(columns.firstColumn, end),
        [&] { return emitBody(columns.firstColumn, initial); }, initial);
  TextValue step = *columns.step;
  if (injectFault(2))
    step = emitIndexOp("muli", {step, getIndex(2)});
  return emitLoop({columns.firstColumn, end, step}, initial, emitBody);
}

void KernelWriter::emitInFirstThread(Emitter body) {
  TextValue leader = getIndex(0);
  if (injectFault())
    leader = emitIndexOp("subi", {threadCount, getIndex(1)});
  emitIf(emitIndexCmp("eq", {threadId, leader}), [&] {
    scope.axes.pop_back();
    body();
  });
}

/// Makes `value` observable. If `isUniform` is set, later phases may use it.
void KernelWriter::generateBlockOutput(const ScalarValue &value,
                                       bool isUniform) {
  if (isUniform || state.withProbability(25))
    scope.values.push_back(value);
  switch (state.pickWeightedIndex({isUniform ? 5U : 1U, 2, 3})) {
  case 0:
    return emitInFirstThread([&] { generateStore(value); });
  case 1:
    return generateStore(value);
  default:
    break;
  }
  emitColumnLoop({}, [&](const TextValue &, const ScalarValues &) {
    scope.values.push_back(value);
    generateStore(state.withProbability(30) ? std::optional(value)
                                            : std::nullopt);
    return ScalarValues();
  });
}

void KernelWriter::generateReductionPhase() {
  enum Method { AllReduce, SubgroupReduce, Shuffles, TwoLevels, Tree, Scan };
  unsigned blockWeight = !hasRowPerSubgroup, shuffleWeight = hasFullSubgroups;
  auto method = Method(state.pickWeightedIndex(
      {5 * blockWeight, 1, 2 * shuffleWeight, 2 * blockWeight * shuffleWeight,
       6 * blockWeight, 3 * blockWeight}));
  bool isOrderOpen = method == AllReduce || method == SubgroupReduce ||
                     method == TwoLevels || state.withProbability(35);
  SmallVector<const Combiner *> combiners;
  ScalarValues values;
  for (unsigned count = state.pickRandom({1, 1, 1, 2}); count; --count) {
    DataType type = pickType();
    combiners.push_back(&pickCombiner(type, isOrderOpen));
    values.push_back(getInitialValue(*combiners.back(), type));
  }
  bool mayReassociate = isOrderOpen && state.withProbability(75);
  values = emitColumnLoop(values, [&](const TextValue &, ScalarValues next) {
    for (auto [combiner, value] : llvm::zip_equal(combiners, next)) {
      ScalarValue operand = generateOperand(*combiner, value.type, isOrderOpen);
      value = columns.step
                  ? emitCombine(*combiner, value, operand, mayReassociate)
                  : operand;
    }
    if (state.withProbability(15))
      generateStatement();
    return next;
  });
  // No pass may move a column to another thread if its result is observed.
  if (injectFault())
    generateStore(values.front());

  for (auto [combiner, value] : llvm::zip_equal(combiners, values)) {
    if (method == AllReduce || method == SubgroupReduce)
      value.name = emitOp(
          method == AllReduce
              ? "gpu.all_reduce {0} {1} {2} {} : ({3}) -> {3}"
              : "gpu.subgroup_reduce {0} {1} {2} : ({3}) -> {3}",
          {combiner->reductionKind.str(), value.name,
           state.withProbability(70) ? "uniform" : "", value.type.getName()});
    else if (method == Shuffles)
      value = generateShuffles(*combiner, value, state.withProbability(60));
    else if (method == TwoLevels)
      value = generateTwoLevelReduction(*combiner, value);
    else if (method == Tree)
      value = generateTree(*combiner, value);
    else
      value = generateScan(*combiner, value);
  }
  for (auto [combiner, value] : llvm::zip_equal(combiners, values)) {
    // A sum of many f16 partial results would no longer be exact.
    if (isOrderOpen && method != Scan && value.type.bitWidth >= 32 &&
        state.withProbability(25))
      emitInFirstThread([&] { generateAtomic(combiner, value); });
    else
      generateBlockOutput(value, method != Scan);
  }
}

void KernelWriter::generatePhase() {
  switch (state.pickWeightedIndex(
      ArrayRef(phaseWeights).take_front(hasRowPerSubgroup ? 2 : 6))) {
  case 0:
    return generateReductionPhase();
  case 1:
    emitColumnLoop({}, [&](const TextValue &, const ScalarValues &) {
      generateStatements();
      return ScalarValues();
    });
    return;
  case 2: {
    ScalarValue value = generateValue(pickType(), 1);
    for (unsigned count = state.pickRandom({1, 1, 2}); count; --count)
      value = generateExchange(value);
    return generateBlockOutput(value, /*isUniform=*/false);
  }
  case 3:
    return generateBlockOutput(generateTileLoop(pickType()), false);
  case 4:
    return generateBlockOutput(generateWorkgroupAtomics(), false);
  default:
    emitLine("gpu.barrier");
    return generatePhase();
  }
}

void KernelWriter::generateRowPhases(const TextValue &row, ExtentId rowCount) {
  scope.axes = {{row, rowCount, true}, threadAxis};
  if (!columns.spansGrid)
    columns.row = scope.axes.front();
  auto generatePhases = [&] {
    for (unsigned count = state.pickRandom({1, 1, 2, 2, 3}); count; --count)
      generatePhase();
  };
  if (state.withProbability(88))
    return generatePhases();
  ExtentId count = interface.addRandomExtent(0, 3);
  emitLoop({getIndex(0), getExtent(count), getIndex(1)}, {},
           [&](const TextValue &index, const ScalarValues &) {
             columns.repetition = {index, count, false};
             generatePhases();
             if (!workgroupArrays.empty())
               emitBarrier();
             return ScalarValues();
           });
}

void KernelWriter::generateCooperativeKernel() {
  uint32_t width = subgroupSize;
  Dim3 block = {state.pickRandom<uint32_t>(
                    {256, 256, 128, 128, 128, 64, 64, width, 48, 96, 192, 16}),
                1, 1};
  if (state.withProbability(2))
    block[0] = 1024;
  hasRowPerSubgroup = state.withProbability(12);
  if (hasRowPerSubgroup)
    block = {width, state.pickRandom<uint32_t>({1, 2, 4}), 1};
  else if (state.withProbability(8))
    block = state.pickRandom<Dim3>({{16, 8, 1}, {width, 2, 1}, {12, 4, 1}});
  generateBlockSize(block, /*needsPowerOfTwo=*/true);
  maxThreadCount = hasRowPerSubgroup ? width : block[0] * block[1];
  hasPowerOfTwoBlocks = llvm::isPowerOf2_64(maxThreadCount);
  hasFullSubgroups = maxThreadCount % width == 0 &&
                     (hasPowerOfTwoBlocks || interface.declaresBlockSize);
  threadId = getHardwareIndex("thread_id", 0);
  threadCount = getBlockDim(0);
  threadAxis = {threadId, interface.block[0], true};
  if (block[1] > 1 && !hasRowPerSubgroup) {
    threadId = emitMultiplyAdd(
        {getHardwareIndex("thread_id", 1), threadCount, threadId});
    threadCount = emitIndexOp("muli", {threadCount, getBlockDim(1)});
    threadAxis = {threadId, interface.addConstantExtent(maxThreadCount), true};
  }

  TextValue blockId = getHardwareIndex("block_id", 0);
  ExtentId &blockCount = interface.grid[0];
  // An f16 sum of all columns and initial values must not exceed 2048.
  int64_t columnLimit =
      llvm::is_contained(favoredTypes, floatTypes[0]) ? 1000 : 3000;
  if (!hasRowPerSubgroup && state.withProbability(45)) {
    columns.columnCount = interface.addRandomExtent(0, columnLimit);
    columns.firstColumn = emitMultiplyAdd({blockId, threadCount, threadId});
    blockCount = addBlockCount(columns.columnCount, threadAxis.extent);
    if (state.withProbability(35)) {
      blockCount = interface.addRandomExtent(1, 5);
      columns.step =
          emitIndexOp("muli", {getHardwareIndex("grid_dim", 0), threadCount});
    }
    columns.spansGrid = true;
    return generateRowPhases(blockId, blockCount);
  }

  columns.firstColumn = threadId;
  int64_t maxColumnCount = maxThreadCount;
  if (state.withProbability(85)) {
    columns.step = threadCount;
    maxColumnCount = std::min(
        columnLimit, state.pickRandom<int64_t>({300, 1100, 1100, 2600}));
  }
  columns.columnCount = interface.addRandomExtent(0, maxColumnCount);
  ExtentId rowCount =
      interface.addRandomExtent(0, maxColumnCount > 300 ? 4 : 19);
  TextValue row = blockId;
  if (hasRowPerSubgroup)
    row = emitMultiplyAdd(
        {blockId, getBlockDim(1), getHardwareIndex("thread_id", 1)});
  if (hasRowPerSubgroup || state.withProbability(20)) {
    blockCount = addBlockCount(rowCount, hasRowPerSubgroup
                                             ? interface.block[1]
                                             : interface.addConstantExtent(1));
    return emitIf(emitLessThan(row, getExtent(rowCount)),
                  [&] { generateRowPhases(row, rowCount); });
  }
  blockCount = rowCount;
  if (state.withProbability(80))
    return generateRowPhases(row, rowCount);
  blockCount = interface.addRandomExtent(1, 3);
  emitLoop({row, getExtent(rowCount), getHardwareIndex("grid_dim", 0)}, {},
           [&](const TextValue &index, const ScalarValues &) {
             generateRowPhases(index, rowCount);
             if (!workgroupArrays.empty())
               emitBarrier();
             return ScalarValues();
           });
}

KernelWriter::KernelWriter(GeneratorState &state, KernelInterface &interface,
                           bool allowsAffineLoops)
    : IRWriter(state), interface(interface),
      indexType(state.withProbability(75) ? "index" : "i32"),
      allowsAffineLoops(allowsAffineLoops),
      usesAffineMaps(indexType == "index" && state.withProbability(25)),
      isSigned(state.withProbability(35)),
      transformPercent(state.pickRandom({0, 0, 6, 25})),
      reusePercent(state.pickRandom({30, 70, 100})) {
  state.faultPercent = state.pickRandom({0, 0, 6, 15});
  constexpr DataType f32 = {DataType::IEEEFloat, 32};
  constexpr DataType i32 = DataType::getInteger(32);
  for (unsigned count = 3; count; --count)
    favoredTypes.push_back(state.pickRandom<DataType>(
        {f32, f32, f32, f32, i32, i32, i32, i32, floatTypes[0], floatTypes[0],
         floatTypes[1], floatTypes[3], DataType::getInteger(8),
         DataType::getInteger(16), DataType::getInteger(64)}));
  // Most kinds are absent from a kernel, so that the rest often meet.
  statementWeights = {6};
  for (unsigned count = 5; count; --count)
    statementWeights.push_back(state.pickRandom({0, 0, 0, 1, 2, 10}));
  phaseWeights = {8, 3};
  for (unsigned count = 4; count; --count)
    phaseWeights.push_back(state.pickRandom({0, 0, 1, 4}));
  if (state.withProbability(4))
    generateTiledKernel();
  else if (state.withProbability(55))
    generatePointwiseKernel();
  else
    generateCooperativeKernel();
}
