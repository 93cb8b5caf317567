//===- Tiles.cpp - Square tiles in workgroup memory -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A square block stages tiles of matrices, and each thread reads elements that
// others have stored. A transposition and a tiled matrix product are examples:
//
//   for each tile t:
//     a[y, x] = load; b[y, x] = load; barrier
//     for k: sum += a[y, k] * b[k, x]
//     barrier

#include "KernelWriter.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

/// Stores a random value of `row` and `column`, or a constant outside their
/// extents, to the thread's element of a new tile. Returns the tile.
KernelWriter::Access KernelWriter::generateStagedTile(DataType type,
                                                      const Axis &row,
                                                      const Axis &column) {
  int64_t side = *interface.getConstant(interface.block[0]);
  Access tile = addWorkgroupArray(
      type,
      llvm::formatv("{0}x{1}", side, side + state.getRandomBelow(2)).str());
  auto emitValue = [&] {
    scope.axes = {row, column};
    Buffer &buffer = interface.addBuffer(type, {row.extent, column.extent});
    buffer.isShared = true;
    return ScalarValues{state.withProbability(75)
                            ? emitLoad(createAccess(buffer, scope.axes))
                            : generateValue(type, 1)};
  };
  TextValue isInBounds = emitBoundsCheck({row, column});
  ScalarValue value =
      emitIfElse(isInBounds, emitValue, {pickConstant(type)})[0];
  Access element = tile;
  element.indices = {
      castIndex(getHardwareIndex("thread_id", 1), indexType, "index")};
  emitArrayStore(element, getHardwareIndex("thread_id", 0), value);
  return tile;
}

void KernelWriter::generateTiledKernel() {
  uint32_t side = state.pickRandom({8, 12, 16, 16, 16, 32});
  generateBlockSize({side, side, 1}, /*needsPowerOfTwo=*/false);
  std::array<Axis, 2> axes;
  for (auto [position, axis] : llvm::enumerate(axes)) {
    axis.extent = interface.addRandomExtent(0, 40);
    interface.grid[position] =
        addBlockCount(axis.extent, interface.block[position]);
    axis.index = emitGlobalId(position);
    axis.isParallel = true;
  }
  auto [column, row] = axes;
  TextValue x = getHardwareIndex("thread_id", 0);
  TextValue y = getHardwareIndex("thread_id", 1);
  DataType type = pickType();
  auto emitTileLoad = [&](Access tile, const TextValue &first,
                          const TextValue &second) {
    tile.indices = {castIndex(first, indexType, "index")};
    return emitArrayLoad(tile, second);
  };

  ExtentId depth = interface.addRandomExtent(0, 40);
  auto emitTileProduct = [&](const TextValue &start, const ScalarValues &sum) {
    Access lhs = generateStagedTile(
        type, row, {emitIndexOp("addi", {start, x}), depth, true});
    Access rhs = generateStagedTile(
        type, {emitIndexOp("addi", {start, y}), depth, true}, column);
    emitBarrier();
    auto emitTerm = [&](const TextValue &k, ScalarValues total) {
      const char *suffix = type.isFloat() ? "f" : "i";
      TextValue product =
          emitOp("arith.mul{0} {1}, {2} : {3}",
                 {suffix, emitTileLoad(lhs, injectFault() ? x : y, k).name,
                  emitTileLoad(rhs, k, x).name, type.getName()});
      total[0].name = emitOp("arith.add{0} {1}, {2} : {3}",
                             {suffix, total[0].name, product, type.getName()});
      return total;
    };
    ScalarValues next =
        emitLoop({getIndex(0), getIndex(side), getIndex(1)}, sum, emitTerm);
    emitBarrier();
    return next;
  };
  ScalarValue result;
  if (state.withProbability(60)) {
    result = pickConstant(type);
    result = emitLoop({getIndex(0), getExtent(depth), getIndex(side)}, {result},
                      emitTileProduct)[0];
  } else {
    Access tile = generateStagedTile(type, row, column);
    emitBarrier();
    result = emitTileLoad(tile, x, y);
  }
  emitIf(emitBoundsCheck(axes), [&] {
    scope.axes = {row, column};
    scope.values.push_back(result);
    generateStore(state.withProbability(60) ? std::optional(result)
                                            : std::nullopt);
  });
}
