//===- UnrollRows.cpp - Unrolls row loops around their cached values ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each loop becomes the loads of all its iterations, and then the rest of each
// iteration. Every piece of iteration k has two guards:
//
//   scf.if (k * step < n) {             // uniform: skips what no thread needs
//     scf.if (tid + k * step < n) { piece } else { previous values }
//   } else { previous values }
//
// A value that an iteration defines has the previous value poison. Only pieces
// with the same guards use it.

#include "../Vectorize/VectorBuilder.h"
#include "LoopUtils.h"
#include "RowPlan.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

namespace {
class RowUnroller {
public:
  RowUnroller(const RowPlan &plan, unsigned iterationCount);
  void unrollLoop(scf::ForOp loop);

private:
  using RegionBuilderFn = vectorization::VectorBuilder::RegionBuilderFn;

  struct Iteration {
    Value inductionValue;
    /// The guards, outermost first.
    SmallVector<Value, 2> guards;
    /// The hoisted loads and the cached values so far.
    IRMapping values;
  };

  SmallVector<Value> emitGuarded(ValueRange guards, ValueRange previousValues,
                                 RegionBuilderFn emitPiece);
  SmallVector<Value> emitPiece(Iteration &iteration, ValueRange iterArgs,
                               ArrayRef<Value> definedValues,
                               RegionBuilderFn emitBody);
  SmallVector<Value> emitBody(scf::ForOp loop, const Iteration &iteration,
                              ValueRange iterArgs, ArrayRef<Value> exports);

  const RowPlan &plan;
  vectorization::VectorBuilder builder;
  SmallVector<Iteration, 0> iterations;
};
} // namespace

RowUnroller::RowUnroller(const RowPlan &plan, unsigned iterationCount)
    : plan(plan), builder(plan.loops.front()) {
  scf::ForOp loop = plan.loops.front();
  std::optional<uint64_t> upperBound = plan.upperBound.getConstant();
  std::optional<uint64_t> step = plan.step.getConstant();
  // The bounds are small and not negative, so either signedness is exact.
  auto isInBounds = [&](Value value) {
    return builder.createCmp(arith::CmpIPredicate::slt, value,
                             loop.getUpperBound());
  };
  for (uint64_t index : llvm::seq<uint64_t>(iterationCount)) {
    Iteration &iteration = iterations.emplace_back();
    Value offset = builder.createMul(loop.getStep(), index);
    iteration.inductionValue = builder.createAdd(loop.getLowerBound(), offset);
    bool isStatic = upperBound && step;
    if (index != 0 && !isStatic)
      iteration.guards.push_back(isInBounds(offset));
    if (!isStatic || index * *step + plan.maxLowerBound >= *upperBound)
      iteration.guards.push_back(isInBounds(iteration.inductionValue));
  }
}

SmallVector<Value> RowUnroller::emitGuarded(ValueRange guards,
                                            ValueRange previousValues,
                                            RegionBuilderFn emitPiece) {
  if (guards.empty())
    return emitPiece();
  return builder.createIf(
      guards.front(), previousValues.getTypes(),
      [&] {
        return emitGuarded(guards.drop_front(), previousValues, emitPiece);
      },
      [&] { return SmallVector<Value>(previousValues); });
}

/// Emits a piece whose `emitBody` returns the new `iterArgs`, followed by the
/// copies of `definedValues`. Records the latter and returns the former.
SmallVector<Value> RowUnroller::emitPiece(Iteration &iteration,
                                          ValueRange iterArgs,
                                          ArrayRef<Value> definedValues,
                                          RegionBuilderFn emitBody) {
  SmallVector<Value> previousValues = iterArgs;
  for (Value value : definedValues)
    previousValues.push_back(ub::PoisonOp::create(builder, value.getType()));
  SmallVector<Value> results =
      emitGuarded(iteration.guards, previousValues, emitBody);
  iteration.values.map(definedValues,
                       llvm::drop_begin(results, iterArgs.size()));
  results.truncate(iterArgs.size());
  return results;
}

/// Emits one iteration of `loop`. Returns its yielded values and its `exports`.
SmallVector<Value> RowUnroller::emitBody(scf::ForOp loop,
                                         const Iteration &iteration,
                                         ValueRange iterArgs,
                                         ArrayRef<Value> exports) {
  IRMapping mapping = iteration.values;
  mapping.map(loop.getInductionVar(), iteration.inductionValue);
  mapping.map(loop.getRegionIterArgs(), iterArgs);
  for (Operation &op : loop.getBody()->without_terminator()) {
    Value result = op.getNumResults() ? op.getResult(0) : nullptr;
    if (!plan.liveOps.contains(&op) || mapping.contains(result))
      continue;
    if (Value source = plan.sources.lookup(result))
      mapping.map(result, mapping.lookupOrDefault(source));
    else
      builder.clone(op, mapping);
  }
  SmallVector<Value> results = loop.getYieldedValues();
  llvm::append_range(results, exports);
  for (Value &result : results)
    result = mapping.lookupOrDefault(result);
  return results;
}

void RowUnroller::unrollLoop(scf::ForOp loop) {
  builder.setInsertionPoint(loop);
  builder.setLoc(loop.getLoc());
  SmallVector<Value> loads, exports;
  for (Value loaded : plan.hoistedLoads)
    if (loaded.getParentBlock() == loop.getBody())
      loads.push_back(loaded);
  for (Value value : plan.cachedValues)
    if (value.getParentBlock() == loop.getBody() &&
        !plan.hoistedLoads.contains(value))
      exports.push_back(value);

  for (Iteration &iteration : iterations) {
    if (loads.empty())
      break;
    emitPiece(iteration, {}, loads, [&] {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), iteration.inductionValue);
      cloneSlices(builder, loads, loop, mapping);
      return llvm::map_to_vector<6>(
          loads, [&](Value loaded) { return mapping.lookup(loaded); });
    });
  }
  SmallVector<Value> iterArgs = loop.getInitArgs();
  for (Iteration &iteration : iterations)
    iterArgs = emitPiece(iteration, iterArgs, exports, [&] {
      return emitBody(loop, iteration, iterArgs, exports);
    });
  loop->replaceAllUsesWith(iterArgs);
  // A store may have passed a result of this loop to a later load.
  for (Iteration &iteration : iterations)
    iteration.values.map(loop.getResults(), iterArgs);
}

void loops::unrollRowLoops(const RowPlan &plan, unsigned iterationCount) {
  RowUnroller unroller(plan, iterationCount);
  for (scf::ForOp loop : plan.loops)
    unroller.unrollLoop(loop);
  for (scf::ForOp loop : plan.loops)
    loop.erase();
}
