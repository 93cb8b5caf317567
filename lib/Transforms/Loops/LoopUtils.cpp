//===- LoopUtils.cpp - Slices and attributes of loops ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LoopUtils.h"
#include "../Utils/BackwardSlice.h"
#include "../Utils/PureOps.h"
#include "../Vectorize/LoopLegality.h"
#include "../Vectorize/VectorBuilder.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

bool SliceAnalysis::isComputable(ValueRange values, unsigned depth) {
  return llvm::all_of(
      values, [&](Value value) { return isComputableValue(value, depth); });
}

bool SliceAnalysis::isComputableValue(Value value, unsigned depth) {
  if (value == input || !isDefinedInside(value, loop))
    return true;
  auto [entry, isNew] = results.try_emplace(value, false);
  Operation *op = value.getDefiningOp();
  if (!isNew || !op || depth > maxSliceDepth || !isRematerializable(op))
    return entry->second;
  if (mustBeSpeculatable && isUnsafeToSpeculate(op))
    return false;
  bool result = isComputable(op->getOperands(), depth + 1);
  results[value] = result;
  return result;
}

void loops::cloneSlices(OpBuilder &builder, ValueRange values, Operation *loop,
                        IRMapping &mapping) {
  auto isAvailable = [&](Value value) { return !isDefinedInside(value, loop); };
  for (Value value : values)
    cloneBackwardSlice(builder, value, mapping, isAvailable);
}

unsigned loops::getRegisterCount(Type type) {
  auto vectorType = dyn_cast<VectorType>(type);
  Type elementType = vectorType ? vectorType.getElementType() : type;
  uint64_t bitWidth =
      elementType.isIntOrFloat() ? elementType.getIntOrFloatBitWidth() : 64;
  if (vectorType)
    bitWidth *= vectorType.getNumElements();
  return std::max<uint64_t>(1, llvm::divideCeil(bitWidth, 32));
}

void loops::disableVectorization(Operation *root) {
  using namespace vectorization;
  root->walk([](scf::ForOp loop) {
    if (!hasLoopAnnotation(loop))
      VectorBuilder(loop).disableLoopTransform(loop, LoopTransform::Vectorize);
  });
}
