//===- Grids.cpp - Distributes a parallel loop nest over a grid -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In a *pointwise* kernel no threads cooperate. Each of its one to three axes
// goes to a random axis of the grid, in one of the forms that people and
// upstream's passes write:
//
//   i = block                                  blocks of one thread
//   i = thread                                 the block size is the extent
//   i = block * size + thread, if i < n
//   for i = block * size + thread to n step grid * size
//   for i = first to min(first + tile, n)      a tile for each thread

#include "KernelWriter.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;
using mlir::gpusafe::interpreter::Dim3;

static int64_t multiplySizes(int64_t lhs, int64_t rhs) { return lhs * rhs; }

/// Uses `sizes` as the block size, or as the upper bound of an undeclared one.
void KernelWriter::generateBlockSize(Dim3 sizes, bool needsPowerOfTwo) {
  interface.declaresBlockSize = state.withProbability(75);
  for (auto [extent, size] : llvm::zip_equal(interface.block, sizes))
    extent = interface.addConstantExtent(size);
  if (interface.declaresBlockSize || sizes[0] < 128 ||
      state.withProbability(30))
    return;
  interface.block[0] = interface.addExtent(
      [&state = state, size = sizes[0], needsPowerOfTwo](ArrayRef<int64_t>) {
        return state.pickRandom<int64_t>(
            {size, size, size / 2, needsPowerOfTwo ? size : size * 3 / 8});
      });
}

/// Adds the number of tiles that cover `size`. In some launches it is too small
/// or too large.
ExtentId KernelWriter::addBlockCount(ExtentId size, ExtentId tileSize) {
  ExtentId exact = interface.addDerivedExtent(
      size, tileSize, [](int64_t a, int64_t b) { return (a + b - 1) / b; });
  if (interface.getConstant(exact) && state.withProbability(70))
    return exact;
  bool mayBeLarge = std::exchange(allowsLargeGrid, false);
  return interface.addExtent(
      [&state = state, exact, mayBeLarge](ArrayRef<int64_t> values) {
        int64_t count = values[exact];
        // Some variants pay only in a grid that fills a GPU.
        if (mayBeLarge && state.withProbability(10))
          return count + 2048;
        if (state.withProbability(75))
          return count;
        return state.pickRandom({count + 1, count + 3, (count + 1) / 2,
                                 std::max<int64_t>(count - 1, 1)});
      });
}

TextValue KernelWriter::emitGlobalId(unsigned axis) {
  if (state.withProbability(10))
    return getHardwareIndex("global_id", axis);
  TextValue size = getBlockDim(axis);
  if (injectFault(2))
    size = emitIndexOp("addi", {size, getIndex(state.pickRandom({1, 4}))});
  return emitMultiplyAdd({getHardwareIndex("block_id", axis), size,
                          getHardwareIndex("thread_id", axis)});
}

void KernelWriter::emitGuardedAxis(const TextValue &index, ExtentId size,
                                   Emitter body) {
  TextValue condition = emitLessThan(index, getExtent(size));
  // This bound is negative for the smallest sizes.
  if (state.withProbability(6))
    condition = emitIndexCmp(
        "slt", {index, emitIndexOp("subi", {getExtent(size), getIndex(2)})});
  if (state.withProbability(8))
    condition = emitOp(
        "arith.andi {0}, {1} : i1",
        {emitLessThan(getIndex(state.pickRandom({0, 2})), index), condition});
  emitIf(condition, [&] {
    scope.axes.push_back({index, size, true});
    body();
  });
}

void KernelWriter::emitLoopAxis(TextValues bounds, ExtentId size,
                                Emitter body) {
  emitLoop(bounds, {}, [&](const TextValue &index, const ScalarValues &) {
    scope.axes.push_back({index, size, true});
    body();
    return ScalarValues();
  });
}

void KernelWriter::generateTiledAxis(unsigned axis, ExtentId size,
                                     Emitter body) {
  ExtentId itemCount =
      interface.addConstantExtent(state.pickRandom({1, 1, 1, 1, 2, 3, 4, 8}));
  ExtentId tileSize = interface.addDerivedExtent(interface.block[axis],
                                                 itemCount, multiplySizes);
  interface.grid[axis] = addBlockCount(size, tileSize);
  TextValue items = getExtent(itemCount), end = getExtent(size);
  TextValue tile = emitIndexOp("muli", {getBlockDim(axis), items});
  TextValue thread = getHardwareIndex("thread_id", axis);
  TextValue start =
      emitIndexOp("muli", {getHardwareIndex("block_id", axis), tile});
  auto emitMinimum = [&](const TextValue &first, const TextValue &length) {
    if (usesAffineMaps)
      return emitOp("affine.min affine_map<()[s0, s1, s2] -> (s0 + s1, s2)>()"
                    "[{0}, {1}, {2}]",
                    {first, length, end});
    return emitIndexOp(isSigned ? "minsi" : "minui",
                       {emitIndexOp("addi", {first, length}), end});
  };
  switch (state.getRandomBelow(5)) {
  case 0: {
    TextValue first = emitMultiplyAdd({thread, items, start});
    return emitLoopAxis({first, emitMinimum(first, items), getIndex(1)}, size,
                        body);
  }
  case 1:
    return emitLoopAxis({emitIndexOp("addi", {start, thread}),
                         emitMinimum(start, tile), getBlockDim(axis)},
                        size, body);
  default:
    break;
  }
  TextValue first, count;
  if (state.withProbability(35)) {
    first = emitMultiplyAdd({thread, items, start});
    count = emitIndexOp("subi", {emitMinimum(first, items), first});
  } else {
    // As a tiled `scf.forall` does, the threads share the clamped tile evenly.
    TextValue length =
        emitIndexOp("minsi", {emitIndexOp("subi", {end, start}), tile});
    std::optional<int64_t> threadCount =
        interface.getConstant(interface.block[axis]);
    TextValue share =
        threadCount && indexType == "index"
            ? emitOp(
                  "affine.apply affine_map<()[s0] -> (s0 ceildiv {0})>()[{1}]",
                  {std::to_string(*threadCount), length})
            : emitIndexOp("ceildivsi", {length, getBlockDim(axis)});
    TextValue skipped = emitIndexOp("muli", {thread, share});
    first = emitIndexOp("addi", {start, skipped});
    count =
        emitIndexOp("minsi", {emitIndexOp("subi", {length, skipped}), share});
  }

  emitLoop(
      {getIndex(0), emitIndexOp("maxsi", {count, getIndex(0)}), getIndex(1)},
      {}, [&](const TextValue &item, const ScalarValues &) {
        scope.axes.push_back({emitIndexOp("addi", {first, item}), size, true});
        body();
        return ScalarValues();
      });
}

void KernelWriter::generateGridAxis(unsigned axis, int64_t maxSize,
                                    Emitter body) {
  ExtentId &blockSize = interface.block[axis], &gridSize = interface.grid[axis];
  std::optional<int64_t> threadCount = interface.getConstant(blockSize);
  auto emitUnguarded = [&](const TextValue &index, ExtentId size) {
    scope.axes.push_back({index, size, true});
    body();
  };
  if (threadCount == 1 && state.withProbability(80)) {
    gridSize = interface.addRandomExtent(0, maxSize);
    return emitUnguarded(getHardwareIndex("block_id", axis), gridSize);
  }
  ExtentId size = interface.addRandomExtent(0, maxSize);
  switch (state.pickWeightedIndex({12, 4, 4, 1, 1, 1})) {
  case 0:
    gridSize = addBlockCount(size, blockSize);
    allowsSpinWait = scope.axes.empty() && axis == 0;
    return emitGuardedAxis(emitGlobalId(axis), size, body);
  case 1: {
    gridSize = interface.addRandomExtent(1, scope.axes.empty() ? 6 : 2);
    TextValue step = emitIndexOp(
        "muli", {getHardwareIndex("grid_dim", axis), getBlockDim(axis)});
    return emitLoopAxis({emitGlobalId(axis), getExtent(size), step}, size,
                        body);
  }
  case 2:
    return generateTiledAxis(axis, size, body);
  case 3:
    return emitLoopAxis({getHardwareIndex("thread_id", axis), getExtent(size),
                         getBlockDim(axis)},
                        size, body);
  case 4:
    return emitUnguarded(getHardwareIndex("thread_id", axis), blockSize);
  default:
    break;
  }
  gridSize = interface.addDerivedExtent(
      size, blockSize, [](int64_t a, int64_t b) { return a / b + 1; });
  TextValue index =
      emitMultiplyAdd({getHardwareIndex("block_id", axis), getBlockDim(axis),
                       getHardwareIndex("thread_id", axis)});
  emitUnguarded(index,
                interface.addDerivedExtent(gridSize, blockSize, multiplySizes));
}

TextValue KernelWriter::emitBoundsCheck(ArrayRef<Axis> axes) {
  TextValue condition = getBoolConstant(true);
  for (const Axis &axis : axes)
    condition =
        emitOp("arith.andi {0}, {1} : i1",
               {condition, emitLessThan(axis.index, getExtent(axis.extent))});
  return condition;
}

/// Guards all of `axes` with one condition.
void KernelWriter::generateBoxedAxes(ArrayRef<unsigned> axes, int64_t maxSize) {
  for (unsigned axis : axes) {
    ExtentId size = interface.addRandomExtent(0, maxSize);
    interface.grid[axis] = addBlockCount(size, interface.block[axis]);
    scope.axes.push_back({emitGlobalId(axis), size, true});
  }
  emitIf(emitBoundsCheck(scope.axes), [&] { generateStatements(); });
}

/// Derives a row and a column from the global ID.
void KernelWriter::generateLinearizedAxes(int64_t pointCount) {
  ExtentId columnCount = interface.addRandomExtent(0, 130);
  ExtentId rowCount = interface.addRandomExtent(0, pointCount / 130 + 1);
  interface.grid[0] = addBlockCount(
      interface.addDerivedExtent(rowCount, columnCount, multiplySizes),
      interface.block[0]);
  TextValue index = emitGlobalId(0), length = getExtent(columnCount);
  TextValue count = emitIndexOp("muli", {getExtent(rowCount), length});
  emitIf(emitLessThan(index, count), [&] {
    TextValue row = emitIndexOp(isSigned ? "divsi" : "divui", {index, length});
    TextValue column =
        state.withProbability(70)
            ? emitIndexOp(isSigned ? "remsi" : "remui", {index, length})
            : emitIndexOp("subi", {index, emitIndexOp("muli", {row, length})});
    scope.axes = {{row, rowCount, true}, {column, columnCount, true}};
    generateStatements();
  });
}

void KernelWriter::generatePointwiseKernel() {
  unsigned rank = state.pickRandom({1, 1, 1, 1, 2, 2, 2, 3});
  // The last axis of the buffers is the contiguous one. By default it is x.
  SmallVector<unsigned> axes(llvm::reverse(llvm::seq(rank)));
  if (rank > 1 && state.withProbability(40))
    std::swap(axes.front(), axes.back());
  Dim3 block = {state.pickRandom<uint32_t>(
                    {256, 256, 256, 128, 128, 64, 32, 48, 96, 100, 7, 1024}),
                1, 1};
  if (rank > 1 && state.withProbability(75))
    block = state.pickRandom<Dim3>({{32, 8, 1},
                                    {16, 16, 1},
                                    {8, 8, rank > 2 ? 4U : 1U},
                                    {32, 4, 1},
                                    {4, 32, 1},
                                    {1, 64, 1},
                                    {12, 4, 1}});
  if (state.withProbability(rank > 1 ? 25 : 10))
    block = {1, 1, 1};
  generateBlockSize(block, /*needsPowerOfTwo=*/false);
  // Blocks that the kernel does not tell apart repeat its atomics.
  if (rank < 3 && injectFault(2))
    (state.withProbability(50) ? interface.grid : interface.block)[2] =
        interface.addConstantExtent(block[0] == 1024 ? 1 : 2);

  bool hasLoops = statementWeights[2] + statementWeights[3] > 2;
  int64_t pointCount = block == Dim3{1, 1, 1} ? 400 : hasLoops ? 1000 : 5000;
  scope.iterationBudget /= pointCount;
  allowsLargeGrid = hasLoops && rank == 1;
  if (rank == 1 && state.withProbability(15))
    return generateLinearizedAxes(pointCount);
  if (rank > 1 && state.withProbability(35))
    return generateBoxedAxes(axes, std::pow(pointCount, 1.0 / rank));
  int64_t outerSize = rank == 2 ? state.pickRandom({3, 10, 40}) : 5;
  auto generateAxes = [&](auto &self, ArrayRef<unsigned> remaining) -> void {
    if (remaining.empty()) {
      allowsSpinWait &= rank == 1;
      return generateStatements();
    }
    int64_t maxSize = remaining.size() == 1 ? pointCount : outerSize;
    pointCount /= maxSize;
    generateGridAxis(remaining.front(), maxSize,
                     [&] { self(self, remaining.drop_front()); });
  };
  generateAxes(generateAxes, axes);
}
