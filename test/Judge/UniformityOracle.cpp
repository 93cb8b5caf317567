//===- UniformityOracle.cpp - Tests the uniformity analysis ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "UniformityOracle.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

/// Returns the blocks of the kernels in `module` that are outside all cycles.
static DenseSet<Block *> findAcyclicBlocks(ModuleOp module) {
  DenseSet<Block *> acyclicBlocks;
  module.walk<WalkOrder::PreOrder>([&](Region *region) {
    Operation *op = region->getParentOp();
    if (region->empty() || isa<LoopLikeOpInterface>(op) ||
        !(isa<gpu::GPUFuncOp>(op) || acyclicBlocks.contains(op->getBlock())))
      return;
    for (auto blocks = llvm::scc_begin(region); !blocks.isAtEnd(); ++blocks)
      if (!blocks.hasCycle())
        acyclicBlocks.insert(blocks->front());
  });
  return acyclicBlocks;
}

UniformityOracle::UniformityOracle(ModuleOp module) {
  DenseSet<Block *> acyclicBlocks = findAcyclicBlocks(module);
  auto addExpectation = [&](Value value, Uniformity level) {
    if (level != Uniformity::Divergent)
      expectations[value] = {level,
                             acyclicBlocks.contains(value.getParentBlock())};
  };
  UniformityAnalysis analysis(module);
  SmallVector<std::pair<OpOperand *, Uniformity>> uses;
  module.walk([&](Block *block) {
    for (Value argument : block->getArguments())
      addExpectation(argument, analysis.get(argument).level);
    for (Operation &op : *block) {
      if (op.hasTrait<OpTrait::ConstantLike>())
        continue;
      for (Value result : op.getResults())
        addExpectation(result, analysis.get(result).level);
      if (op.getNumOperands() && op.getNumSuccessors() > 1)
        uses.emplace_back(&op.getOpOperand(0), analysis.getControl(&op).level);
      else if (op.getNumOperands() && !op.getNumResults())
        uses.emplace_back(&op.getOpOperand(0),
                          analysis.get(op.getOpOperand(0)).level);
    }
  });
  for (auto [use, level] : uses) {
    OpBuilder builder(use->getOwner());
    if (level != Uniformity::Divergent)
      addExpectation(
          NonUniformOp::create(builder, use->getOwner()->getLoc(), use->get()),
          level);
  }
}

void UniformityOracle::startLaunch(unsigned size) {
  subgroupSize = size;
  gridUniformValues.clear();
  violation.reset();
}

void UniformityOracle::observe(const interpreter::Observation &observation) {
  auto found = expectations.find(observation.value);
  if (found == expectations.end() || violation)
    return;
  auto [level, executesOnce] = found->second;

  std::optional<uint64_t> expectedBits;
  unsigned subgroup = 0;
  for (interpreter::ThreadIndex thread : observation.threads) {
    auto [bits, isPoison] = observation.readScalar(thread, 0);
    if (isPoison)
      continue;
    if (level == Uniformity::Subgroup && thread / subgroupSize != subgroup) {
      subgroup = thread / subgroupSize;
      expectedBits.reset();
    }
    if (!expectedBits)
      expectedBits =
          level == Uniformity::Uniform && executesOnce
              ? gridUniformValues.try_emplace(observation.value, bits)
                    .first->second
              : bits;
    if (bits != *expectedBits) {
      llvm::raw_string_ostream(violation.emplace())
          << "the analysis classifies the value at "
          << observation.value.getLoc() << " as " << level << ", but thread "
          << thread << " of block " << observation.block[0] << " has " << bits
          << " instead of " << *expectedBits;
      return;
    }
  }
}
