//===- ParallelLoops.cpp - Decodes parallel loops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each thread executes all the iterations of an unmapped parallel loop
// sequentially, as it does after lowering. So does the host for a mapped loop,
// whose mapping does not affect the result.

#include "MemoryAccesses.h"
#include "Rounding.h"
#include "Unsupported.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Regs Decoder::emitLoopNest(
    ArrayRef<Reg> lowerBounds, ArrayRef<Reg> upperBounds, ArrayRef<Reg> steps,
    ArrayRef<Reg> initial,
    function_ref<Regs(ArrayRef<Reg>, ArrayRef<Reg>)> body) {
  if (lowerBounds.empty())
    return body({}, initial);
  return emitLoopNest(
      lowerBounds.drop_back(), upperBounds.drop_back(), steps.drop_back(),
      initial, [&](ArrayRef<Reg> outer, ArrayRef<Reg> carried) {
        return emitFor(lowerBounds.back(), upperBounds.back(), steps.back(),
                       carried, [&](Reg index, ArrayRef<Reg> inner) {
                         Regs indices(outer);
                         indices.push_back(index);
                         return body(indices, inner);
                       });
      });
}

bool interpreter::decodeParallelLoop(Decoder &decoder) {
  if (!isa<scf::ParallelOp, scf::ForallOp>(decoder.op))
    return false;
  auto loop = cast<LoopLikeOpInterface>(decoder.op);
  auto parallel = dyn_cast<scf::ParallelOp>(decoder.op);
  if (!parallel && cast<scf::ForallOp>(decoder.op).getMapping() &&
      !decoder.program.isHost)
    return reportUnsupportedAttribute(decoder, "mapping");
  Region &body = decoder.op->getRegion(0);
  auto iterate = [&](ArrayRef<Reg> indices, ArrayRef<Reg> accumulators) {
    Regs results;
    decoder.decode(body, indices);
    Operation &reduce = body.front().back();
    for (auto [value, combiner] :
         llvm::zip(reduce.getOperands(), reduce.getRegions())) {
      Regs term = decoder.getRegisters(value);
      Regs combinerArguments(accumulators.slice(results.size(), term.size()));
      combinerArguments.append(term);
      results.append(decoder.decode(combiner, combinerArguments));
    }
    return results;
  };
  Regs results = decoder.emitLoopNest(
      getIndexRegisters(decoder, *loop.getLoopLowerBounds()),
      getIndexRegisters(decoder, *loop.getLoopUpperBounds()),
      getIndexRegisters(decoder, *loop.getLoopSteps()),
      parallel ? decoder.getRegisters(parallel.getInitVals()) : Regs(),
      iterate);
  // The order of the iterations is unspecified.
  for (Reg &result : results)
    result = emitUnspecifiedRounding(decoder, result);
  return decoder.bindResults(results);
}
