//===- Exchanges.cpp - Trees, scans and shuffles --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The ways in which the threads of a block pass values to each other, through
// workgroup memory or with shuffles. Their order of operations is fixed, so a
// float result must keep its bits. For example, one step of a tree is:
//
//   if (thread < stride) array[thread] += array[thread + stride]; barrier

#include "KernelWriter.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

/// Emits a barrier that is needed, sometimes twice. A near miss omits it.
void KernelWriter::emitBarrier() {
  if (injectFault(5))
    return;
  emitLine("gpu.barrier");
  if (state.withProbability(4))
    emitLine("gpu.barrier");
}

KernelWriter::Access KernelWriter::getWorkgroupArray(DataType type) {
  for (const Access &array : workgroupArrays) {
    if (array.element == type && state.withProbability(60)) {
      emitBarrier();
      return array;
    }
  }
  int64_t size = maxThreadCount + state.pickRandom({0, 0, 0, 1});
  return addWorkgroupArray(type, std::to_string(size));
}

KernelWriter::Access KernelWriter::addWorkgroupArray(DataType type,
                                                     StringRef shape) {
  std::string name = "shared" + std::to_string(workgroupArrays.size());
  Access array = {
      "%" + name,
      llvm::formatv("memref<{0}x{1}, #gpu.address_space<workgroup>>", shape,
                    type.getName()),
      type};
  if (state.withProbability(75)) {
    interface.attributions.push_back(array.memref + " : " + array.type);
  } else {
    state.declarations +=
        llvm::formatv("memref.global \"private\" @{0} : {1} = uninitialized\n",
                      name, array.type);
    array.memref =
        getOrEmitInPrologue(name, [&] {
          return emitOp("memref.get_global @{0} : {1}", {name, array.type});
        }).text;
  }
  workgroupArrays.push_back(array);
  return array;
}

ScalarValue KernelWriter::emitArrayLoad(Access array, const TextValue &index) {
  array.indices.push_back(castIndex(index, indexType, "index"));
  return emitLoad(array);
}

void KernelWriter::emitArrayStore(Access array, const TextValue &index,
                                  const ScalarValue &value) {
  array.indices.push_back(castIndex(index, indexType, "index"));
  emitStore(array, value);
}

/// Returns the ID of some thread of the block.
TextValue KernelWriter::generatePartner() {
  TextValue distance = getIndex(state.pickRandom({1, 2, 5, 8, 15, 16, 32, 64}));
  TextValue last = emitIndexOp("subi", {threadCount, getIndex(1)});
  TextValue partner;
  switch (state.getRandomBelow(9)) {
  case 0:
    return threadId;
  case 1:
    return emitIndexOp("subi", {last, threadId});
  case 2:
    return emitIndexOp(
        "remui", {emitIndexOp("addi", {threadId, distance}), threadCount});
  case 3:
    return emitIndexOp("subi",
                       {threadId, emitIndexOp("remui", {threadId, distance})});
  case 4:
    return emitIndexOp("remui", {generateIndexValue(1), threadCount});
  case 5:
    partner = distance;
    break;
  case 6:
    partner = emitIndexOp("addi", {threadId, distance});
    break;
  default:
    partner = emitIndexOp("xori", {threadId, distance});
  }
  return hasPowerOfTwoBlocks && state.withProbability(60)
             ? emitIndexOp("andi", {partner, last})
             : emitIndexOp("minui", {partner, last});
}

ScalarValue KernelWriter::generateExchange(const ScalarValue &value) {
  if (state.withProbability(20)) {
    Buffer &buffer = interface.addBuffer(
        value.type, {scope.axes[0].extent, threadAxis.extent});
    buffer.isWritten = buffer.isReserved = true;
    SmallVector<Axis, 4> axes = scope.axes;
    emitStore(createAccess(buffer, axes), value);
    emitBarrier();
    axes.back().index = generatePartner();
    return emitLoad(createAccess(buffer, axes));
  }
  Access array = getWorkgroupArray(value.type);
  TextValue index = threadId;
  if (state.withProbability(15))
    index = emitIndexOp(
        "subi", {emitIndexOp("subi", {threadCount, getIndex(1)}), threadId});
  emitArrayStore(array, index, value);
  if (state.withProbability(25))
    emitIf(generateCondition(0),
           [&] { emitArrayStore(array, index, generateLeaf(value.type)); });
  emitBarrier();
  ScalarValue result = emitArrayLoad(array, generatePartner());
  if (state.withProbability(60))
    return result;
  ScalarValue other = emitArrayLoad(array, generatePartner());
  return {emitOp("arith.sub{0} {1}, {2} : {3}",
                 {value.type.isFloat() ? "f" : "i", result.name, other.name,
                  value.type.getName()}),
          value.type};
}

ScalarValue KernelWriter::generateTree(const Combiner &combiner,
                                       const ScalarValue &value) {
  enum Form { Halving, HalvingInRegister, Interleaved, Compacted };
  auto form = Form(state.pickWeightedIndex({5, 2, 2, 2}));
  bool isDescending = form == Halving || form == HalvingInRegister;
  bool hasConstantCount = interface.getConstant(threadAxis.extent).has_value();
  bool checksPartner =
      !hasPowerOfTwoBlocks || !hasConstantCount || state.withProbability(15);
  Access array = getWorkgroupArray(value.type);
  emitArrayStore(array, threadId, value);
  bool startsWithBarrier = state.withProbability(25);
  if (!startsWithBarrier)
    emitBarrier();
  auto emitStep = [&](const TextValue &stride, const ScalarValues &carried) {
    if (startsWithBarrier)
      emitBarrier();
    TextValue index = threadId, isActive;
    if (isDescending) {
      isActive = emitLessThan(threadId, stride);
    } else if (TextValue period = emitIndexOp("muli", {stride, getIndex(2)});
               form == Interleaved) {
      isActive = emitIndexCmp(
          "eq", {emitIndexOp("remui", {threadId, period}), getIndex(0)});
    } else {
      index = emitIndexOp("muli", {period, threadId});
      isActive = emitLessThan(index, threadCount);
    }
    TextValue partner = emitIndexOp("addi", {index, stride});
    if (checksPartner)
      isActive = emitOp("arith.andi {0}, {1} : i1",
                        {isActive, emitLessThan(partner, threadCount)});
    auto emitUpdate = [&] {
      ScalarValue own =
          carried.empty() ? emitArrayLoad(array, index) : carried[0];
      ScalarValue next =
          emitCombine(combiner, own, emitArrayLoad(array, partner));
      emitArrayStore(array, index, next);
      return ScalarValues(carried.size(), next);
    };
    ScalarValues results = emitIfElse(isActive, emitUpdate, carried);
    if (!startsWithBarrier)
      emitBarrier();
    return results;
  };
  ScalarValues results =
      emitStrideLoop(threadCount, maxThreadCount, isDescending,
                     ScalarValues(form == HalvingInRegister, value), emitStep);
  if (startsWithBarrier)
    emitBarrier();
  if (!results.empty() && state.withProbability(70))
    return results[0];
  return emitArrayLoad(array, injectFault() ? generatePartner() : getIndex(0));
}

ScalarValue KernelWriter::generateScan(const Combiner &combiner,
                                       const ScalarValue &value) {
  Access array = getWorkgroupArray(value.type);
  emitArrayStore(array, threadId, value);
  emitBarrier();
  bool skipsInactive = state.withProbability(50);
  auto emitStep = [&](const TextValue &offset, const ScalarValues &) {
    TextValue isActive = emitIndexCmp("uge", {threadId, offset});
    auto emitEarlier = [&] {
      return ScalarValues{
          emitArrayLoad(array, emitIndexOp("subi", {threadId, offset}))};
    };
    ScalarValue earlier = emitIfElse(
        isActive, emitEarlier, {getInitialValue(combiner, value.type)})[0];
    emitBarrier();
    auto emitUpdate = [&] {
      ScalarValue own = emitArrayLoad(array, threadId);
      emitArrayStore(array, threadId, emitCombine(combiner, earlier, own));
    };
    if (skipsInactive)
      emitIf(isActive, emitUpdate);
    else
      emitUpdate();
    emitBarrier();
    return ScalarValues();
  };
  emitStrideLoop(threadCount, maxThreadCount, /*isDescending=*/false, {},
                 emitStep);
  return emitArrayLoad(array, state.withProbability(75) ? threadId
                                                        : generatePartner());
}

/// Without `isButterfly`, each lane combines only the lanes above it or below.
ScalarValue KernelWriter::generateShuffles(const Combiner &combiner,
                                           const ScalarValue &value,
                                           bool isButterfly) {
  int64_t laneCount = subgroupSize;
  if (state.withProbability(20))
    laneCount = state.pickRandom({4, 8, 16, 32});
  const char *mode =
      isButterfly ? "xor" : state.pickRandom({"down", "down", "up"});
  std::string type = value.type.getName();
  auto emitStep = [&](const TextValue &stride, const ScalarValues &carried) {
    TextValue offset = castIndex(stride, indexType, "i32");
    TextValue other = createName(), isValid = createName();
    emitLine("{0}, {1} = gpu.shuffle {2} {3}, {4}, {5} : {6}",
             {other, isValid, mode, carried[0].name, offset,
              getConstant(subgroupSize), type});
    ScalarValue next = emitCombine(combiner, carried[0], {other, value.type});
    if (!isButterfly)
      next.name = emitOp("arith.select {0}, {1}, {2} : {3}",
                         {isValid, next.name, carried[0].name, type});
    return ScalarValues{next};
  };
  TextValue count = getIndex(laneCount);
  return emitStrideLoop(count, laneCount, state.withProbability(65), {value},
                        emitStep)[0];
}

/// Reduces each subgroup, and then the subgroups' results.
ScalarValue KernelWriter::generateTwoLevelReduction(const Combiner &combiner,
                                                    const ScalarValue &value) {
  Access array = getWorkgroupArray(value.type);
  TextValue width = getIndex(subgroupSize);
  TextValue lane = emitIndexOp("remui", {threadId, width});
  ScalarValue partial =
      generateShuffles(combiner, value, state.withProbability(70));
  emitIf(emitIndexCmp("eq", {lane, getIndex(0)}), [&] {
    emitArrayStore(array, emitIndexOp("divui", {threadId, width}), partial);
  });
  emitBarrier();
  TextValue count = emitIndexOp("divui", {threadCount, width});
  ScalarValues initial = {getInitialValue(combiner, value.type)};
  if (state.withProbability(40))
    return emitLoop({getIndex(0), count, getIndex(1)}, initial,
                    [&](const TextValue &index, const ScalarValues &total) {
                      return ScalarValues{emitCombine(
                          combiner, total[0], emitArrayLoad(array, index))};
                    })[0];
  partial = emitIfElse(
      emitLessThan(lane, count),
      [&] { return ScalarValues{emitArrayLoad(array, lane)}; }, initial)[0];
  return generateShuffles(combiner, partial, /*isButterfly=*/true);
}

/// Stages one tile in each iteration, of which each thread reads a few
/// elements, as a tiled matrix product does.
ScalarValue KernelWriter::generateTileLoop(DataType type) {
  Access array = getWorkgroupArray(type);
  scope.iterationBudget = 3;
  auto emitTile = [&](const TextValue &, const ScalarValues &carried) {
    emitArrayStore(array, threadId, generateLoad(type));
    emitBarrier();
    ScalarValues total = carried;
    for (unsigned count = state.pickRandom({1, 2}); count; --count)
      total[0].name = emitOp("arith.sub{0} {1}, {2} : {3}",
                             {type.isFloat() ? "f" : "i",
                              emitArrayLoad(array, generatePartner()).name,
                              total[0].name, type.getName()});
    emitBarrier();
    return total;
  };
  return emitSequentialLoop({pickConstant(type)}, emitTile)[0];
}

/// Counts the columns in a table in workgroup memory.
ScalarValue KernelWriter::generateWorkgroupAtomics() {
  DataType type = DataType::getInteger(32);
  const Combiner &combiner = pickCombiner(type, /*isOrderOpen=*/true);
  Access array = getWorkgroupArray(type);
  emitArrayStore(array, threadId, getInitialValue(combiner, type));
  emitBarrier();
  emitColumnLoop({}, [&](const TextValue &, const ScalarValues &) {
    TextValue index = getIndex(0);
    if (state.withProbability(60)) {
      TextValue key = castIndex(generateLoad(type).name, "i32", indexType);
      index = emitIndexOp("remui", {key, threadCount});
    }
    Access bin = array;
    bin.indices.push_back(castIndex(index, indexType, "index"));
    emitAtomic(bin, combiner.atomicKind, generateLeaf(type));
    return ScalarValues();
  });
  emitBarrier();
  return emitArrayLoad(array, threadId);
}
