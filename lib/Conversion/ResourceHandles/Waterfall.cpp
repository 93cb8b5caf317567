//===- Waterfall.cpp - Shared waterfall loops -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In the usual waterfall loop, each lane exits once its access is done. LLVM
// then sinks the body out of the loop, and GVN replaces the uniform handle by
// the lane's own, which equals it. In this loop all lanes stay until no lane is
// pending, and the condition of the body is opaque to the optimiser:
//
//   ^header(%pending, %previous):
//     %uniform = readlane %key, cttz(%pending)
//     %selected = icmp eq %uniform, %key
//     %remaining = xor %pending, ballot(%selected)
//     cond_br opaque(%selected), ^body, ^latch(%previous)
//   ^body:
//     %value = load %uniform
//     br ^latch(%value)
//   ^latch(%result):
//     gpusafe.reconverge
//     cond_br %remaining != 0, ^header(%remaining, %result), ^exit

#include "Waterfall.h"
#include "../GPUCollectives/SubgroupUtils.h"
#include "../GpuSafeToLLVM/GpuSafeLowering.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "LaneReads.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::gpusafe;

void DivergentAccess::print(raw_ostream &os) const {
  os << "'" << getOp()->getName() << "' at " << getOp()->getLoc() << " with "
     << keys.size() << " divergent handle component(s)";
}

static Value createKeyEquality(LLVMEmitter &emitter, Value lhs, Value rhs) {
  if (auto vector = dyn_cast<VectorType>(lhs.getType())) {
    Type integerType =
        emitter.builder.getIntegerType(32 * vector.getNumElements());
    lhs = emitter.bitcast(lhs, integerType);
    rhs = emitter.bitcast(rhs, integerType);
  }
  return emitter.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, lhs, rhs);
}

void gpusafe::emitWaterfall(const AccessGroup &group, const Target &target) {
  assert(!group.empty() && !group.front()->keys.empty() &&
         "expected an access with a divergent handle");
  Operation *first = group.front()->getOp();
  LLVMEmitter emitter(first, /*indexWidth=*/0);
  OpBuilder &builder = emitter.builder;
  Location loc = emitter.loc;
  SmallVector<Value> results;
  for (const DivergentAccess *access : group)
    llvm::append_range(results, access->getOp()->getResults());
  llvm::erase_if(results, [](Value result) { return result.use_empty(); });

  auto keys = llvm::map_to_vector(group.front()->keys, [&](OpOperand *key) {
    return emitter.freeze(descriptorToWords(emitter, key->get()));
  });
  Value activeMask = emitActiveMask(emitter, target);
  SmallVector<Value> initialValues = {activeMask};
  for (Value result : results)
    initialValues.push_back(emitter.create<LLVM::PoisonOp>(result.getType()));
  Block *entry = first->getBlock();
  Block *body = splitBlockBefore(first);
  Block *exit = body->splitBlock(group.back()->getOp()->getNextNode());
  auto addBlock = [&](Block *before, ValueRange prototypes) {
    return builder.createBlock(before, prototypes.getTypes(),
                               SmallVector<Location>(prototypes.size(), loc));
  };
  Block *latch = addBlock(exit, results);
  for (auto [result, argument] :
       llvm::zip_equal(results, latch->getArguments()))
    result.replaceAllUsesWith(argument);

  Block *header = addBlock(body, initialValues);
  Value pendingLanes = header->getArgument(0);
  Value lane = emitFirstLaneId(emitter, pendingLanes);
  Value isSelected;
  SmallVector<Value> uniformKeys;
  for (Value key : keys) {
    uniformKeys.push_back(emitReadLane(emitter, target, activeMask, key, lane));
    Value isSame = createKeyEquality(emitter, uniformKeys.back(), key);
    isSelected = isSelected ? emitter.bitAnd(isSelected, isSame) : isSame;
  }
  Value remainingLanes = emitter.create<LLVM::XOrOp>(
      pendingLanes, emitBallot(emitter, target, activeMask, isSelected));
  makeConditionOpaque(
      LLVM::CondBrOp::create(builder, loc, isSelected, body, ValueRange(),
                             latch, header->getArguments().drop_front()));

  for (const DivergentAccess *access : group) {
    builder.setInsertionPoint(access->getOp());
    IRMapping mapping;
    for (auto [key, value] : llvm::zip_equal(access->keys, uniformKeys))
      mapping.map(key->get(),
                  wordsToDescriptor(emitter, value, key->get().getType()));
    for (Operation *definingOp : access->definingOps)
      builder.clone(*definingOp, mapping);
    access->access.handle->set(mapping.lookup(access->access.handle->get()));
  }
  builder.setInsertionPointToEnd(body);
  LLVM::BrOp::create(builder, loc, results, latch);

  builder.setInsertionPointToEnd(latch);
  ReconvergeOp::create(builder, loc);
  SmallVector<Value> nextValues = {remainingLanes};
  llvm::append_range(nextValues, latch->getArguments());
  LLVM::CondBrOp::create(
      builder, loc,
      emitter.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::ne, remainingLanes,
                                   emitter.integer(remainingLanes, 0)),
      header, nextValues, exit, ValueRange());
  builder.setInsertionPointToEnd(entry);
  LLVM::BrOp::create(builder, loc, initialValues, header);
}
