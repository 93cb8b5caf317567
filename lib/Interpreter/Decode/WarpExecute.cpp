//===- WarpExecute.cpp - Decodes gpu.warp_execute_on_lane_0 ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Lane 0 executes the region. A vector crosses its boundary in equal tiles, one
// for each lane in row-major order:
//
//   vector<64xf32> inside, vector<2xf32> outside: lane k has elements 2k, 2k +
//   1
//
// A value with the same type on both sides is broadcast from lane 0.

#include "Collectives.h"
#include "Elementwise.h"
#include "StructuredOps.h"
#include "Unsupported.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the index in `whole` of each element of the tile of each lane.
static SmallVector<int64_t> getTileElements(Value whole, Value tile) {
  Coordinates strides = computeStrides(getShape(whole));
  Coordinates tileStrides = computeStrides(getShape(tile));
  SmallVector<int64_t> indices;
  for (Coordinates start :
       StaticTileOffsetRange(getShape(whole), getShape(tile)))
    for (int64_t i : llvm::seq(computeProduct(getShape(tile))))
      indices.push_back(linearize(start, strides) +
                        linearize(delinearize(i, tileStrides), strides));
  return indices;
}

bool interpreter::decodeWarpExecution(Decoder &decoder) {
  auto op = dyn_cast<gpu::WarpExecuteOnLane0Op>(decoder.op);
  if (!op)
    return false;
  if (!llvm::is_contained({4, 8, 16, 32, 64}, op.getWarpSize()))
    return reportUnsupportedAttribute(decoder, op.getWarpSizeAttrName());
  for (TypeRange types : {TypeRange(op.getResults()), TypeRange(op.getArgs())})
    for (Type type : types)
      if (isWideInteger(type))
        return reportUnsupportedType(decoder, type);
  decoder.program.requiredSubgroupSize = {unsigned(op.getWarpSize()), op};
  auto emitRead = [&](ArrayRef<Reg> regs, uint64_t lane) {
    return emitReadLane(decoder, {Scope::Subgroup, Participation::All}, regs,
                        decoder.getConstant(i32, lane));
  };

  Regs arguments;
  for (auto [tile, whole] :
       llvm::zip_equal(op.getArgs(), op.getBody()->getArguments())) {
    Regs regs = decoder.getRegisters(tile), tiles;
    if (tile.getType() == whole.getType()) {
      arguments.append(regs);
      continue;
    }
    for (uint64_t lane : llvm::seq(op.getWarpSize()))
      tiles.append(emitRead(regs, lane));
    size_t first = arguments.size();
    arguments.resize(first + tiles.size());
    for (auto [reg, index] : llvm::zip(tiles, getTileElements(whole, tile)))
      arguments[first + index] = reg;
  }

  Reg lane = decoder.getScalarRegister(op.getLaneid());
  ValueRange yielded = op.getTerminator().getOperands();
  Regs zeros;
  for (Type type : yielded.getTypes())
    zeros.append(decoder.getConstant(type, {}));
  Regs wholes = decoder.emitIf(
      decoder.emitPrimitive("eq", lane, 0),
      [&] { return decoder.decode(op.getWarpRegion(), arguments); }, zeros);
  if (!wholes.empty())
    wholes = emitRead(wholes, 0);

  Regs results;
  ArrayRef<Reg> remaining = wholes;
  for (auto [tile, whole] : llvm::zip_equal(op.getResults(), yielded)) {
    size_t count = decoder.getValueLayout(whole.getType()).scalars.size();
    Regs regs(remaining.take_front(count));
    remaining = remaining.drop_front(count);
    if (tile.getType() != whole.getType()) {
      Regs tiles;
      for (int64_t index : getTileElements(whole, tile))
        tiles.push_back(regs[index]);
      regs = emitExtractElement(decoder, tiles, count / op.getWarpSize(), lane);
    }
    results.append(regs);
  }
  return decoder.bindResults(results);
}
