//===- Replication.cpp - Iterations that keep their scalar ops ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A GPU executes a vector op one lane at a time, so only the accesses gain from
// a vector form. A replicated iteration therefore copies the body for each
// lane, which keeps the order of any recurrence. For two lanes of `s += a[i]`:
//
//   %x = vector.load %a[%i] : vector<2xf32>
//   %s0 = arith.addf %s, (vector.extract %x[0])
//   %s1 = arith.addf %s0, (vector.extract %x[1])

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "LoopWidener.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

static SmallVector<Value> getYieldedCopies(scf::ForOp loop,
                                           const IRMapping &mapping) {
  return llvm::map_to_vector<6>(loop.getYieldedValues(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

SmallVector<Value> LoopWidener::emitScalarIteration(Value iterationIndex,
                                                    ValueRange iterArgs) {
  scf::ForOp loop = plan.scalarLoop.get();
  IRMapping mapping;
  mapping.map(
      loop.getInductionVar(),
      emitValueAtIteration(plan.getLoop().getInductionVar(), iterationIndex));
  mapping.map(loop.getRegionIterArgs(), iterArgs);
  for (Operation &op : loop.getBody()->without_terminator()) {
    builder.clone(op, mapping)->walk([&](Operation *copy) {
      // A partial result may overflow where that of the source does not.
      if (!plan.recurrences.empty() &&
          isa<arith::ArithIntegerOverflowFlagsInterface>(copy))
        dropPoisonAndFastMathFlags(copy);
      if (isa<ReconvergeOp>(copy))
        copy->erase();
    });
  }
  return getYieldedCopies(loop, mapping);
}

SmallVector<Value>
LoopWidener::emitReplicatedIterations(ArrayRef<Value> baseIndices,
                                      ValueRange iterArgs) {
  assert(plan.strategy == LaneStrategy::Replicate &&
         "the body is if-converted");
  scf::ForOp loop = plan.loop;
  // All loads come first and all stores last, so the loads overlap in time.
  SmallVector<DenseMap<Value, Value>> loadedVectors;
  for (Value baseIndex : baseIndices) {
    vectorValues.clear();
    for (const MemoryAccess &access : plan.accesses)
      if (!access.isStore())
        widenAccess(access, {.baseIndex = baseIndex, .isAligned = true});
    loadedVectors.push_back(vectorValues);
  }

  SmallVector<Value> state = iterArgs;
  // The stored value of each lane of each part, by store.
  DenseMap<Operation *, SmallVector<Value>> storedValues;
  for (auto [baseIndex, vectors] :
       llvm::zip_equal(baseIndices, loadedVectors)) {
    Value first = emitValueAtIteration(loop.getInductionVar(), baseIndex);
    for (int64_t lane : llvm::seq<int64_t>(vectorizationFactor)) {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), builder.createAdd(first, lane));
      mapping.map(loop.getRegionIterArgs(), state);
      for (Operation &op : loop.getBody()->without_terminator()) {
        const MemoryAccess *access = plan.getAccess(&op);
        if (access && access->isStore())
          storedValues[&op].push_back(
              mapping.lookupOrDefault(access->storedValue));
        else if (access)
          mapping.map(op.getResult(0),
                      vector::ExtractOp::create(
                          builder, vectors.at(op.getResult(0)), lane));
        else if (op.getNumResults() && plan.isInvariant(op.getResult(0)))
          mapping.map(op.getResults(),
                      getFirstIterationValues(op.getResults()));
        else
          builder.clone(op, mapping);
      }
      state = getYieldedCopies(loop, mapping);
    }
  }

  for (auto [part, baseIndex] : llvm::enumerate(baseIndices)) {
    for (const MemoryAccess &access : plan.accesses) {
      if (!access.isStore())
        continue;
      vectorValues[access.storedValue] = vector::FromElementsOp::create(
          builder, getVectorType(access.storedValue.getType()),
          ArrayRef(storedValues[access.op])
              .slice(part * vectorizationFactor, vectorizationFactor));
      widenAccess(access, {.baseIndex = baseIndex, .isAligned = true});
    }
  }
  return state;
}
