//===- UniformitySolverTest.cpp - Tests of the fixed-point solver ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Compares the demand-driven solver with round-robin iteration over all values
// of a random kernel. Queries come in random order, because the order decides
// where the solver enters each cycle of the dependence graph.

#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"
#include "RandomGraph.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::unittest;

/// The uniformity of `%source0` to `%source4`.
constexpr Uniformity sourceLevels[] = {
    Uniformity::Uniform, Uniformity::Cluster, Uniformity::Workgroup,
    Uniformity::Subgroup, Uniformity::Divergent};

/// Returns the text of a kernel with the CFG `graph`. Each block has an
/// argument and one op, and all operands are random dominating values.
static std::string generateKernel(RandomGenerator &random,
                                  const Digraph &graph) {
  DominatorTree tree(graph, 0);
  auto drawValue = [&](unsigned node, bool includesResult) {
    if (!includesResult && random.drawBool())
      return node ? "%arg" + std::to_string(node) : "%source0";
    if (!includesResult)
      node = tree.getIDom(node);
    while (node != noNode && random.drawBool(40))
      node = tree.getIDom(node);
    if (node != noNode)
      return "%result" + std::to_string(node);
    return "%source" +
           std::to_string(random.drawBool(40) ? random.drawBelow(5) : 0);
  };

  std::string text = R"(
    llvm.func @kernel(%source0: i1) attributes {gpu.kernel} {
      %source1 = gpusafe.assume_uniform cluster %source0 : i1
      %source2 = gpusafe.assume_uniform workgroup %source0 : i1
      %source3 = gpusafe.assume_uniform subgroup %source0 : i1
      %source4 = gpusafe.nonuniform %source0 : i1
  )";
  llvm::raw_string_ostream os(text);
  for (unsigned node : tree.getTopDownOrder()) {
    if (node)
      os << "^bb" << node << "(%arg" << node << ": i1):\n";
    os << "%result" << node << " = llvm.xor " << drawValue(node, false);
    os << ", " << drawValue(node, false) << " : i1\n";
    ArrayRef<unsigned> successors = graph.getSuccessors(node);
    if (successors.size() == 2)
      os << "llvm.cond_br " << drawValue(node, true) << ", ";
    else
      os << (successors.empty() ? "llvm.return" : "llvm.br ");
    llvm::interleaveComma(successors, os, [&](unsigned successor) {
      os << "^bb" << successor << '(' << drawValue(node, true) << " : i1)";
    });
    os << '\n';
  }
  os << "}\n";
  return text;
}

namespace {
/// Lowers the uniformity of every value until none changes.
class RoundRobinSolver {
public:
  explicit RoundRobinSolver(Region &region);

  Uniformity getLevel(Value value) const {
    return levels.lookup_or(value, Uniformity::Uniform);
  }
  Uniformity getUseLevel(Value value, Block *useBlock);

private:
  Uniformity getBranchLevel(ArrayRef<Operation *> branches) const;
  Uniformity computeArgumentLevel(BlockArgument argument);

  SyncDependenceAnalysis cfg;
  DenseMap<Value, Uniformity> levels;
  DenseMap<Operation *, Uniformity> branchLevels;
};
} // namespace

RoundRobinSolver::RoundRobinSolver(Region &region) : cfg(region) {
  auto source = region.front().begin();
  for (Uniformity level : llvm::drop_begin(sourceLevels)) {
    levels[source->getResult(0)] = level;
    ++source;
  }
  for (bool hasChanged = true; hasChanged;) {
    auto previousLevels = levels;
    auto previousBranchLevels = branchLevels;
    for (Block &block : region) {
      Operation *terminator = block.getTerminator();
      Operation *op = terminator->getPrevNode();
      if (!block.isEntryBlock())
        levels[block.getArgument(0)] =
            computeArgumentLevel(block.getArgument(0));
      levels[op->getResult(0)] =
          std::min(getUseLevel(op->getOperand(0), &block),
                   getUseLevel(op->getOperand(1), &block));
      if (Value condition = getBranchCondition(terminator))
        branchLevels[terminator] = getUseLevel(condition, &block);
    }
    hasChanged =
        levels != previousLevels || branchLevels != previousBranchLevels;
  }
}

Uniformity
RoundRobinSolver::getBranchLevel(ArrayRef<Operation *> branches) const {
  Uniformity level = Uniformity::Uniform;
  for (Operation *branch : branches)
    level =
        std::min(level, branchLevels.lookup_or(branch, Uniformity::Uniform));
  return level;
}

Uniformity RoundRobinSolver::getUseLevel(Value value, Block *useBlock) {
  Uniformity level = getLevel(value);
  for (ArrayRef<Operation *> branches :
       cfg.getTemporalDivergenceBranches(value.getParentBlock(), useBlock))
    level = std::min(level, getBranchLevel(branches));
  return level;
}

Uniformity RoundRobinSolver::computeArgumentLevel(BlockArgument argument) {
  Block *block = argument.getOwner();
  Uniformity level = Uniformity::Uniform;
  SmallVector<Value> incoming;
  SmallVector<SyncDependenceAnalysis::LabeledEdge> edges;
  for (BlockOperand &edge : block->getUses()) {
    Value value = getIncomingValue(argument, edge);
    incoming.push_back(value);
    edges.emplace_back(cfg.getNode(edge.getOwner()->getBlock()),
                       llvm::find(incoming, value) - incoming.begin());
    level = std::min(level, getUseLevel(value, block));
  }
  return std::min(
      level, getBranchLevel(cfg.getSyncDependences(cfg.getNode(block), edges)));
}

GPUSAFE_RANDOM_TEST(UniformitySolver, MatchesRoundRobinIteration, 500) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<GpuSafeDialect, LLVM::LLVMDialect>();
  Digraph graph = generateGraph(random, 14, 2, random.drawFrom({15, 35}));
  std::string text = generateKernel(random, graph);
  auto module = parseSourceString<ModuleOp>(text, &context);
  GPUSAFE_EXPECT(module) << text;
  if (!module)
    return;

  Region &region = module->getBody()->front().getRegion(0);
  SmallVector<OpOperand *> uses;
  for (Operation &op : region.getOps())
    for (OpOperand &use : op.getOpOperands())
      uses.push_back(&use);
  RoundRobinSolver expected(region);
  UniformityAnalysis analysis(*module);
  while (!uses.empty()) {
    std::swap(uses[random.drawBelow(uses.size())], uses.back());
    OpOperand &use = *uses.pop_back_val();
    Block *useBlock = use.getOwner()->getBlock();
    GPUSAFE_EXPECT(
        analysis.get(use).level == expected.getUseLevel(use.get(), useBlock) &&
        analysis.get(use.get()).level == expected.getLevel(use.get()))
        << "operand " << use.getOperandNumber() << " at "
        << use.getOwner()->getLoc() << " of" << text;
  }
}
