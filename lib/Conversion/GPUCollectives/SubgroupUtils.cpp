//===- SubgroupUtils.cpp - Builds subgroup operations ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SubgroupUtils.h"
#include "../Common/TargetLoweringInfo.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Launch.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::canSplitIntoWords(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  if (vector && (vector.getRank() != 1 || vector.isScalable()))
    return false;
  Type element = vector ? vector.getElementType() : type;
  return element.isSignlessIntOrFloat() && element.getIntOrFloatBitWidth();
}

// WORKAROUND(gpu-shuffle-partial-word, unreported): upstream splits a value of
// more than 32 bits into whole words only, and loses or mistypes the rest.
Value gpusafe::transformWords(LLVMEmitter &emitter, Value value,
                              function_ref<Value(Value)> transform) {
  Type type = value.getType();
  assert(canSplitIntoWords(type) && "the type has no fixed number of bits");
  unsigned elementWidth = LLVMEmitter::width(value);
  if (!LLVM::isCompatibleType(type)) {
    Value bits = emitter.create<arith::BitcastOp>(
        cloneWithElementType(type,
                             emitter.builder.getIntegerType(elementWidth)),
        value);
    return emitter.create<arith::BitcastOp>(
        type, transformWords(emitter, bits, transform));
  }
  auto vector = dyn_cast<VectorType>(type);
  // A poison element must not spread to the others in its word.
  if (vector && elementWidth % 32 != 0)
    value = emitter.freeze(value);
  if (LLVMEmitter::isWordDecomposable(value))
    return emitter.mapWords(value, transform);
  unsigned width = elementWidth * (vector ? vector.getNumElements() : 1);
  Value padded = emitter.resize(
      emitter.bitcast(value, emitter.builder.getIntegerType(width)),
      llvm::alignTo(width, 32));
  return emitter.bitcast(
      emitter.resize(emitter.mapWords(padded, transform), width), type);
}

/// Returns the block size of the kernel that is or contains `op`, if it
/// declares one.
static std::optional<Dimensions> getDeclaredBlockSize(Operation *op) {
  while (op && !isa<FunctionOpInterface>(op))
    op = op->getParentOp();
  if (!op || !(isa<gpu::GPUFuncOp>(op) || isKernel(op)))
    return std::nullopt;
  return getDeclaredLaunchConfig(op, /*exactSizesOnly=*/true).block;
}

std::pair<Value, Value>
gpusafe::emitLinearThreadIdAndCount(LLVMEmitter &emitter) {
  Type word = emitter.builder.getI32Type();
  Value threadId = emitter.create<LLVM::ConstantOp>(word, 0);
  Value threadCount = emitter.integer(threadId, 1);
  std::optional<Dimensions> block =
      getDeclaredBlockSize(emitter.builder.getInsertionBlock()->getParentOp());
  for (unsigned axis : llvm::seq(3U)) {
    if (block && (*block)[axis] == 1)
      continue;
    Value id = emitter.create<arith::IndexCastUIOp>(
        word, emitter.create<gpu::ThreadIdOp>(gpu::Dimension(axis)));
    Value size =
        block
            ? emitter.integer(id, (*block)[axis])
            : emitter.create<arith::IndexCastUIOp>(
                  word, emitter.create<gpu::BlockDimOp>(gpu::Dimension(axis)));
    threadId = emitter.create<arith::AddIOp>(
        threadId, emitter.create<arith::MulIOp>(id, threadCount));
    threadCount = emitter.create<arith::MulIOp>(threadCount, size);
  }
  return {threadId, threadCount};
}

std::optional<uint64_t> gpusafe::getDeclaredThreadCount(Operation *op) {
  std::optional<Dimensions> block = getDeclaredBlockSize(op);
  return block ? std::optional(llvm::product_of(*block, uint64_t(1)))
               : std::nullopt;
}

Value gpusafe::emitLaneId(LLVMEmitter &emitter) {
  return emitter.create<arith::IndexCastUIOp>(
      emitter.builder.getI32Type(),
      emitter.create<gpu::LaneIdOp>(IntegerAttr()));
}

Value gpusafe::emitFirstLaneId(LLVMEmitter &emitter, Value laneMask) {
  return emitter.resize(
      emitter.create<LLVM::CountTrailingZerosOp>(laneMask.getType(), laneMask,
                                                 /*is_zero_poison=*/true),
      32);
}

Value gpusafe::transformWordsOfAnyType(LLVMEmitter &emitter, Value value,
                                       function_ref<Value(Value)> transform) {
  Type type = value.getType();
  if (isa<ComplexType>(type)) {
    Value real = transformWords(emitter, emitter.create<complex::ReOp>(value),
                                transform);
    Value imaginary = transformWords(
        emitter, emitter.create<complex::ImOp>(value), transform);
    return emitter.create<complex::CreateOp>(type, real, imaginary);
  }
  return emitter.mapOnLLVMTypes(value, type, [&](LLVMEmitter::Values operands) {
    return transformWords(emitter, operands.front(), transform);
  });
}

Value gpusafe::emitActiveMask(LLVMEmitter &emitter, const Target &target) {
  return GPULoweringInfo::get(target).emitActiveMask(
      emitter, emitter.builder.getIntegerType(target.subgroupSize));
}

Value gpusafe::emitBallot(LLVMEmitter &emitter, const Target &target,
                          Value activeMask, Value predicate) {
  return GPULoweringInfo::get(target).emitBallot(emitter, activeMask,
                                                 predicate);
}

Value gpusafe::emitReadLane(LLVMEmitter &emitter, const Target &target,
                            Value activeMask, Value value, Value lane) {
  return GPULoweringInfo::get(target).emitReadLane(emitter, activeMask, value,
                                                   lane);
}

Value gpusafe::emitReadFirstLane(LLVMEmitter &emitter, const Target &target,
                                 Value value) {
  return GPULoweringInfo::get(target).emitReadFirstLane(emitter, target, value);
}

ValueRange
gpusafe::emitLoopOverLanes(LLVMEmitter &emitter, ValueRange initialState,
                           function_ref<SmallVector<Value>(ValueRange)> step) {
  auto before = [&](OpBuilder &inner, Location loc, ValueRange state) {
    OpBuilder::InsertionGuard guard(emitter.builder);
    emitter.builder.setInsertionPointToEnd(inner.getInsertionBlock());
    SmallVector<Value> next = step(state);
    Value hasMoreLanes = emitter.ult(emitter.integer(next[0], 0), next[0]);
    scf::ConditionOp::create(emitter.builder, loc, hasMoreLanes, next);
  };
  auto after = [](OpBuilder &inner, Location loc, ValueRange state) {
    scf::YieldOp::create(inner, loc, state);
  };
  return scf::WhileOp::create(emitter.builder, emitter.loc,
                              initialState.getTypes(), initialState, before,
                              after)
      .getResults();
}
