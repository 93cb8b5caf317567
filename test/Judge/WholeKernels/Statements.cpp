//===- Statements.cpp - What one thread does at one point -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Stores, sequential loops, accumulators and atomics, and the near misses in
// which threads depend on each other. The order of the atomics never shows: all
// those of one buffer have one commutative operator.

#include "KernelWriter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

void KernelWriter::generateStore(std::optional<ScalarValue> value) {
  DataType type = value ? value->type : pickType();
  if (!value) {
    value = generateValue(type, 1 + state.getRandomBelow(2));
    if (!scope.values.empty() && state.withProbability(75))
      value->name = emitOp("arith.{0} {1}, {2} : {3}",
                           {type.isFloat() ? "subf" : "subi", value->name,
                            emitConversion(scope.values.back(), type).name,
                            type.getName()});
  }
  emitStore(generateOwnAccess(type), *value);
}

ScalarValues KernelWriter::emitSequentialLoop(const ScalarValues &initial,
                                              LoopBody body) {
  auto isInScope = [&](const Axis &axis) {
    return axis.extent == lastLoopExtent->first;
  };
  int64_t maxSize = std::clamp<int64_t>(scope.iterationBudget, 3, 150);
  if (!lastLoopExtent || lastLoopExtent->second > maxSize ||
      llvm::any_of(scope.axes, isInScope) || state.withProbability(25))
    lastLoopExtent = {interface.addRandomExtent(0, maxSize), maxSize};
  auto [extent, iterationCount] = *lastLoopExtent;
  TextValue lower = getIndex(0), step = getIndex(1);
  if (state.withProbability(10))
    lower = getIndex(state.pickRandom({1, 3, 4}));
  if (state.withProbability(8))
    step = getIndex(state.pickRandom({2, 3}));
  // A loop may carry its own index, at a distance from the induction variable.
  DataType type = DataType::getInteger(indexType == "i32" ? 32 : 64);
  std::string typeName = type.getName();
  bool carriesIndex = state.withProbability(12);
  ScalarValues carried = initial;
  ExtentId distance = 0;
  if (carriesIndex) {
    distance = interface.addRandomExtent(1, 5);
    carried.push_back(
        {castIndex(getExtent(distance), indexType, typeName), type});
  }
  auto emitIteration = [&](const TextValue &index, ScalarValues values) {
    scope.iterationBudget /= iterationCount;
    scope.axes.push_back({index, extent, false});
    if (!carriesIndex)
      return body(index, values);
    ScalarValue position = values.pop_back_val();
    scope.axes.back() = {
        castIndex(position.name, typeName, indexType),
        interface.addDerivedExtent(extent, distance,
                                   [](int64_t a, int64_t b) { return a + b; }),
        false};
    values = body(index, values);
    position.name =
        emitOp("arith.addi {0}, {1} : {2}",
               {position.name, getScalarConstant(type, "1").name, typeName});
    values.push_back(position);
    return values;
  };
  carried = emitLoop({lower, getExtent(extent), step}, carried, emitIteration);
  carried.truncate(initial.size());
  return carried;
}

void KernelWriter::generateAccumulatorInRegister() {
  DataType type = pickType();
  bool isOrderOpen = state.withProbability(50);
  const Combiner &combiner = pickCombiner(type, isOrderOpen);
  auto emitUpdate = [&](const TextValue &, const ScalarValues &values) {
    ScalarValue operand = generateOperand(combiner, type, isOrderOpen);
    ScalarValue next = emitCombine(combiner, values[0], operand, isOrderOpen);
    // A loop that stores each partial result is a scan.
    if (!isOrderOpen && state.withProbability(20))
      generateStore(next);
    return ScalarValues{next};
  };
  ScalarValue total =
      emitSequentialLoop({getInitialValue(combiner, type)}, emitUpdate)[0];
  scope.values.push_back(total);
  if (state.withProbability(50))
    generateStore(total);
  else
    generateStatement();
}

void KernelWriter::generateAccumulatorInMemory() {
  // Sometimes the accumulator is one of two elements of a row.
  bool hasNeighbor = scope.axes.size() < 3 && state.withProbability(20);
  if (hasNeighbor)
    scope.axes.push_back({getIndex(0), interface.addConstantExtent(2), true});
  Access access = generateOwnAccess(pickType());
  if (hasNeighbor)
    scope.axes.pop_back();
  DataType type = access.element;
  const Combiner *combiner = &pickCombiner(type, /*isOrderOpen=*/false);
  // `maxnumf` must not see the arbitrary zeros of an existing buffer.
  while (combiner->mnemonic.ends_with("numf"))
    combiner = &pickCombiner(type, /*isOrderOpen=*/false);
  if (state.withProbability(30))
    emitStore(access, getInitialValue(*combiner, type));
  auto emitUpdate = [&] {
    ScalarValue operand = generateOperand(*combiner, type, false);
    emitStore(access, emitCombine(*combiner, emitLoad(access), operand));
  };
  auto emitBody = [&](const TextValue &, const ScalarValues &) {
    if (state.withProbability(20))
      emitIf(generateCondition(0), emitUpdate);
    else
      emitUpdate();
    if (hasNeighbor) {
      Access neighbor = access;
      TextValue column = getIndex(1);
      if (state.withProbability(30))
        column = emitIndexOp("andi", {generateIndexValue(0), column});
      neighbor.indices.back() = castIndex(column, indexType, "index");
      ScalarValue old = emitLoad(neighbor);
      emitStore(neighbor, emitCombine(*combiner, old, emitLoad(access)));
    }
    if (state.withProbability(15))
      generateStatement();
    return ScalarValues();
  };
  if (state.withProbability(25))
    emitSequentialLoop({}, [&](const TextValue &, const ScalarValues &) {
      return emitSequentialLoop({}, emitBody);
    });
  else
    emitSequentialLoop({}, emitBody);
  if (state.withProbability(25))
    scope.values.push_back(emitLoad(access));
}

ScalarValue KernelWriter::emitAtomic(const Access &access, StringRef kind,
                                     const ScalarValue &operand,
                                     bool mayReassociate) {
  return {emitOp("memref.atomic_rmw {0} {1}, {2}{3} : ({4}, {5}) -> {4}",
                 {kind.str(), operand.name, formatAccess(access),
                  mayReassociate ? " {gpusafe.reassociate}" : "",
                  operand.type.getName(), access.type}),
          operand.type};
}

void KernelWriter::generateAtomic(const Combiner *combiner,
                                  std::optional<ScalarValue> operand) {
  DataType type = operand ? operand->type : pickType();
  if (!operand && type.bitWidth < 32 && state.withProbability(70))
    type = DataType::getInteger(32);
  if (!combiner)
    combiner = &pickCombiner(type, /*isOrderOpen=*/true);
  // An f16 sum of over 2048 integers may be inexact.
  if (type.bitWidth == 16 && combiner->mnemonic == "addf")
    type = {DataType::IEEEFloat, 32};
  // A float sum at an address that one thread owns has a fixed order.
  bool isOwn = !operand && combiner->mnemonic == "addf" && injectFault();
  SmallVector<Axis, 4> axes;
  for (const Axis &axis : scope.axes)
    if (isOwn ? axis.isParallel : state.withProbability(20))
      axes.push_back(axis);
  if (!isOwn && axes.size() < 2 && state.withProbability(50))
    axes.push_back(scope.axes.empty() || state.withProbability(70)
                       ? generateTableAxis(state.pickRandom({8, 300}))
                       : transformAxis(scope.axes.back()));
  else if (axes.empty() && state.withProbability(70))
    axes.push_back({getIndex(0), interface.addRandomExtent(1, 3), false});
  if (!operand)
    operand = !type.isFloat() && state.withProbability(30)
                  ? pickConstant(type)
                  : generateOperand(*combiner, type, !isOwn);

  Buffer &buffer = pickBuffer(type, axes, 70, [&](const Buffer &candidate) {
    return !isOwn && candidate.element == type &&
           candidate.atomicKind == combiner->atomicKind;
  });
  buffer.isWritten = true;
  buffer.isReserved = isOwn;
  buffer.atomicKind = combiner->atomicKind;
  if (combiner->needsExactOperands)
    buffer.contents = Buffer::SmallIntegers;
  bool mayReassociate = type.isFloat() && !isOwn && state.withProbability(80);
  auto emitUpdate = [&] {
    emitAtomic(createAccess(buffer, axes), combiner->atomicKind, *operand,
               mayReassociate);
  };
  if (axes.empty() || state.withProbability(88))
    return emitUpdate();
  // The address is then uniform, but only in the threads that update it.
  emitIf(emitIndexCmp(
             "eq", {axes.back().index, getIndex(state.pickRandom({1, 2, 5}))}),
         emitUpdate);
}

/// Each thread takes a ticket from a counter. The set of all tickets is
/// determined, so another commutative atomic may observe them.
void KernelWriter::generateUsedAtomic() {
  DataType type = DataType::getInteger(state.pickRandom({32, 32, 64}));
  auto createReservedAccess = [&](const Axis &axis) {
    Buffer &buffer = interface.addBuffer(type, {axis.extent});
    buffer.isWritten = buffer.isReserved = true;
    return createAccess(buffer, axis);
  };
  Axis first = {getIndex(0), interface.addConstantExtent(1), false};
  Access counter = createReservedAccess(
      state.withProbability(50) ? first : generateTableAxis(8));
  ScalarValue ticket =
      emitAtomic(counter, "addi", getScalarConstant(type, "1"));
  ticket.name =
      emitOp("arith.muli {0}, {0} : {1}", {ticket.name, type.getName()});
  emitAtomic(createReservedAccess(first), "addi", ticket);
}

/// Each thread waits for the flag of a thread in an earlier subgroup, and then
/// sets its own.
void KernelWriter::generateSpinWait() {
  DataType type = DataType::getInteger(32);
  Axis axis = scope.axes.front();
  Buffer &flags = interface.addBuffer(type, {axis.extent});
  flags.isWritten = flags.isReserved = true;
  flags.contents = Buffer::Zeros;
  flags.layout = Buffer::Identity;
  TextValue distance = getIndex(state.pickRandom({64, 128, 256}));
  ScalarValue zero = getScalarConstant(type, "0");
  auto emitWait = [&] {
    Axis earlier = axis;
    earlier.index = emitIndexOp("subi", {axis.index, distance});
    Access flag = createAccess(flags, earlier);
    TextValue result = createName();
    emitLine("{0} = scf.while : () -> i32 {", {result});
    TextValue seen = emitAtomic(flag, "ori", zero).name;
    emitLine("scf.condition({0}) {1} : i32\n} do {\n^bb0({1}: i32):\n"
             "scf.yield\n}",
             {emitCmp("eq", {seen, zero.name}), seen});
    return ScalarValues{{result, type}};
  };
  TextValue hasPredecessor = emitIndexCmp("uge", {axis.index, distance});
  ScalarValue depth = emitIfElse(hasPredecessor, emitWait, {zero})[0];
  depth.name = emitArith("addi", {depth.name, getConstant(1)});
  emitAtomic(createAccess(flags, axis), "assign", depth);
  scope.values.push_back(depth);
}

void KernelWriter::generateStatement() {
  llvm::SaveAndRestore depth(statementDepth, statementDepth + 1);
  if (injectFault(2))
    return generateUsedAtomic();
  if (statementDepth == 1 && allowsSpinWait && injectFault())
    return generateSpinWait();
  if (injectFault(3))
    emitLine("llvm.fence seq_cst");
  // The participants, and so the result, depend on the mapping to threads.
  if (statementDepth == 1 && threadId.text.empty() && injectFault(2)) {
    DataType type = DataType::getInteger(32);
    scope.values.push_back({emitOp("gpu.subgroup_reduce add {0} : (i32) -> i32",
                                   {generateLeaf(type).name}),
                            type});
  }
  // Only the first two kinds of statement have no nested ones.
  bool mayNest = statementDepth < 3 && scope.axes.size() < 4;
  switch (state.pickWeightedIndex(
      ArrayRef(statementWeights).take_front(mayNest ? 6 : 2))) {
  case 0:
    return generateStore();
  case 1:
    return generateAtomic();
  case 2:
    return generateAccumulatorInRegister();
  case 3:
    return generateAccumulatorInMemory();
  case 4:
    emitSequentialLoop({}, [&](const TextValue &, const ScalarValues &) {
      generateStatements();
      return ScalarValues();
    });
    return;
  default: {
    auto emitBranch = [&] { generateStatement(); };
    TextValue condition = generateCondition(1);
    emitIf(condition, emitBranch,
           state.withProbability(40) ? Emitter(emitBranch) : Emitter());
  }
  }
}

void KernelWriter::generateStatements() {
  for (unsigned count = state.pickRandom({1, 1, 1, 2, 2}); count; --count)
    generateStatement();
}
