//===- ShuffleTrees.cpp - Raises shuffles to reductions -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *tree* is a chain of steps `x = x OP shuffle(x)`. It is a *butterfly* if,
// in each step, every lane that matters reads the lane whose ID differs by the
// same bit. The lanes that matter are those that may use the result, and the
// lanes that they read:
//
//   for (int offset = 16; offset > 0; offset /= 2)
//     x += __shfl_down_sync(~0u, x, offset);      // lane ^ offset, for lane 0
//   if (lane == 0) *out = x;
//
// A butterfly over all bits becomes a gpu.subgroup_reduce if the order of its
// operands is free or is that of the lowering. On AMD any other becomes
// `gpu.shuffle xor` with constant offsets, which the lowering turns into DPP.

#include "CombineReductions.h"
#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Models/SubgroupInstructions.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "KernelUniformity.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct TreeStep : ShuffleReductionStep {
  LaneOpInfo info;
  /// The bit in which the source lane differs.
  unsigned offset = 0;
  /// The width or the member mask of the shuffle, if it is a constant.
  std::optional<uint64_t> members = std::nullopt;
};

struct ShuffleTree {
  SmallVector<TreeStep, 0> steps;
  bool isReduction = false;
  /// Whether it is a butterfly only if the x size of the block is a multiple of
  /// the subgroup size.
  bool assumesWholeRows = false;
};
} // namespace

/// Returns the ops from `value` to the root of the expression of `kind` that is
/// its only use, apart from `ignoredUser`.
static SmallVector<Operation *>
getPathToExpressionRoot(Value value, vector::CombiningKind kind,
                        Operation *ignoredUser = nullptr) {
  SmallVector<Operation *> path;
  while (true) {
    auto users = llvm::filter_to_vector(
        value.getUsers(), [&](Operation *user) { return user != ignoredUser; });
    if (users.size() != 1 || users.front()->getNumResults() != 1 ||
        users.front()->getNumOperands() != 2)
      return path;
    value = users.front()->getResult(0);
    std::optional<CombiningStep> node = CombiningStep::match(value);
    if (!node || node->isSubtraction || node->combiner.kind != kind)
      return path;
    path.push_back(users.front());
  }
}

/// Returns the step of `op`, if `op` is a shuffle that `target` can replace.
static std::optional<TreeStep>
matchTreeStep(Operation *op, LaneModel &laneModel, const Target &target) {
  if (op->getNumOperands() < 2 || op->getNumResults() == 0 ||
      !LaneModel::maySynchronize(op->getName()) ||
      isa<CallOpInterface, LLVM::InlineAsmOp>(op))
    return std::nullopt;
  std::optional<LaneOpInfo> info = laneModel.getLaneOpInfo(op, {});
  if (!info || info->kind != LaneOpKind::Shuffle || !info->value.value ||
      !info->lane.value ||
      (op->getNumResults() > 1 && !op->getResult(1).use_empty()))
    return std::nullopt;
  std::optional<ShuffleReductionStep> step =
      findShuffleReductionStep(op, info->value.value);
  if (!step)
    return std::nullopt;
  Type type = step->result.getType();
  if (!type.isSignlessIntOrFloat() || !LLVM::isCompatibleType(type) ||
      type != step->input.getType() ||
      !(hasDataParallelPrimitives(target) ||
        hasReduxInstruction(target, step->combiner->kind, type)))
    return std::nullopt;
  if (step->ops.empty()) {
    // LLVM has reassociated the step into a larger sum of integers.
    auto remotePath =
        getPathToExpressionRoot(step->result, step->combiner->kind);
    auto localPath =
        getPathToExpressionRoot(step->input, step->combiner->kind, op);
    if (!isa<IntegerType>(type) || remotePath.empty() || localPath.empty() ||
        remotePath.back() != localPath.back() ||
        info->value.value != step->input || step->result != op->getResult(0))
      return std::nullopt;
  }
  return TreeStep{*step, *info};
}

/// Returns the ops of `step`, with the bitcasts of its input.
static SmallVector<Operation *> getTreeStepOps(const TreeStep &step) {
  auto ops = llvm::to_vector(step.ops);
  ops.push_back(step.shuffle);
  for (Value value = step.info.value.value; value != step.input;
       value = ops.back()->getOperand(0))
    ops.push_back(value.getDefiningOp());
  return ops;
}

/// Returns whether only the result of `step` has uses outside it.
static bool isSelfContained(const TreeStep &step) {
  for (Value value = step.info.value.value; value != step.input;
       value = value.getDefiningOp()->getOperand(0))
    if (!value.hasOneUse() ||
        value.getParentBlock() != step.shuffle->getBlock() ||
        value.getDefiningOp()->getNumOperands() != 1)
      return false;
  SmallVector<Operation *> ops = getTreeStepOps(step);
  return llvm::all_of(ops, [&](Operation *op) {
    return op->getResult(0) == step.result ||
           llvm::all_of(op->getUsers(), [&](Operation *user) {
             return llvm::is_contained(ops, user);
           });
  });
}

/// Returns whether `next` is the only use of the result of `previous`.
static bool continuesTree(const TreeStep &previous, const TreeStep &next) {
  SmallVector<Operation *> ops = getTreeStepOps(next);
  auto isUsedOnlyByStep = [&](Value value) {
    return llvm::all_of(value.getUsers(), [&](Operation *user) {
      return llvm::is_contained(ops, user);
    });
  };
  return !previous.ops.empty() &&
         previous.combiner->kind == next.combiner->kind &&
         previous.shuffle->getBlock() == next.shuffle->getBlock() &&
         (next.ops.empty() || isUsedOnlyByStep(previous.result));
}

namespace {
class ButterflyMatcher {
public:
  explicit ButterflyMatcher(KernelContext &context)
      : target(context.getTarget()), block(context.getBlockSize()),
        uniformity(context.getKernel(), target.subgroupSize) {}

  /// Completes `tree`. Returns why it stays as it is, or an empty string.
  StringRef matchButterfly(ShuffleTree &tree);

private:
  unsigned getThreadCount() const {
    return block ? llvm::product_of(*block) : maxBlockThreads;
  }
  std::optional<unsigned> getSourceLane(const TreeStep &step, unsigned lane,
                                        uint64_t operand) const;
  bool findOffsets(ShuffleTree &tree, ThreadSet threads);
  ThreadSet findUsingThreads(Value value, bool &assumesWholeRows);

  const Target &target;
  std::optional<Dimensions> block;
  KernelUniformity uniformity;
};
} // namespace

/// Returns the lane that `lane` reads in `step`, given its lane `operand`.
/// Fails unless that is in range, and the whole subgroup takes part.
std::optional<unsigned>
ButterflyMatcher::getSourceLane(const TreeStep &step, unsigned lane,
                                uint64_t operand) const {
  unsigned size = target.subgroupSize;
  if (step.info.variant == ByteAddress) {
    if (size == 64 && hasHalfWavePermute(target.chip))
      return std::nullopt;
    return operand / 4 % size;
  }
  std::optional<uint64_t> members = step.members;
  bool isFull = isa<gpu::ShuffleOp>(step.shuffle)
                    ? members == size
                    : members && uint32_t(*members) == UINT32_MAX &&
                          step.info.segments.getConstant() == 31;
  gpu::ShuffleMode mode = getShuffleMode(step.shuffle, step.info);
  uint64_t source = mode == gpu::ShuffleMode::XOR    ? lane ^ operand
                    : mode == gpu::ShuffleMode::DOWN ? lane + operand
                                                     : operand;
  if (!isFull || mode == gpu::ShuffleMode::UP || source >= size)
    return std::nullopt;
  return source;
}

/// Sets the offsets of `tree`, if it is a butterfly for the result in
/// `threads`.
bool ButterflyMatcher::findOffsets(ShuffleTree &tree, ThreadSet threads) {
  unsigned size = target.subgroupSize;
  for (TreeStep &step : llvm::reverse(tree.steps)) {
    std::optional<ThreadOffsets> operands =
        uniformity.getThreadValues(step.info.lane.value, tree.assumesWholeRows);
    if (!operands)
      return false;
    step.members = step.info.members.getConstant();
    if (Value width = step.info.members.value; width && !step.members)
      if (auto widths =
              uniformity.getThreadValues(width, tree.assumesWholeRows);
          widths && !widths->table)
        step.members = widths->getValue(0, 32);
    step.offset = 0;
    ThreadSet sources;
    for (unsigned thread : llvm::seq(getThreadCount())) {
      if (!threads[thread])
        continue;
      unsigned lane = thread % size;
      std::optional<unsigned> source =
          getSourceLane(step, lane, operands->getValue(thread, 32));
      if (!source || !llvm::isPowerOf2_32(*source ^ lane) ||
          (step.offset && step.offset != (*source ^ lane)))
        return false;
      step.offset = *source ^ lane;
      sources.set(thread ^ step.offset);
    }
    threads |= sources;
  }
  return tree.steps.front().offset != 0;
}

/// Returns the threads in which `value` may have an effect.
ThreadSet ButterflyMatcher::findUsingThreads(Value value,
                                             bool &assumesWholeRows) {
  constexpr size_t maxValueCount = 32;
  // AMD's lane reads also see the value of a lane that does not execute them.
  auto isCollective = [&](Operation *op) {
    return uniformity.getCallGraph()
        .getLaneOpSummary(op)
        .value_or(LaneOpSummary())
        .isCollective;
  };
  ThreadSet threads;
  llvm::SmallSetVector<Value, 8> values;
  values.insert(value);
  for (size_t i = 0; i < values.size(); ++i) {
    for (Operation *user : values[i].getUsers()) {
      if (user->getNumResults() == 1 && values.size() < maxValueCount &&
          ScalarOp::match(user->getResult(0)).opcode != Opcode::Unknown)
        values.insert(user->getResult(0));
      else if (isCollective(user))
        return ~ThreadSet();
      else
        threads |= uniformity.getPossibleThreads(user, assumesWholeRows);
    }
  }
  return threads;
}

StringRef ButterflyMatcher::matchButterfly(ShuffleTree &tree) {
  if (!findOffsets(tree, ~ThreadSet()) &&
      !findOffsets(tree, findUsingThreads(tree.steps.back().result,
                                          tree.assumesWholeRows)))
    return "the lanes that use its result do not each read a fixed lane";
  Type type = tree.steps.front().input.getType();
  unsigned offsets = 0;
  bool isAscending = true, isReassociable = true, hasLiteralOffsets = true;
  for (const TreeStep &step : tree.steps) {
    isAscending &= step.offset > offsets;
    offsets |= step.offset;
    isReassociable &=
        isa<IntegerType>(type) || step.combiner->fastMath.allowReassoc();
    auto shuffle = dyn_cast<gpu::ShuffleOp>(step.shuffle);
    hasLiteralOffsets &= shuffle &&
                         shuffle.getMode() == gpu::ShuffleMode::XOR &&
                         getIntConstant(shuffle.getOffset());
  }
  bool isComplete = offsets == target.subgroupSize - 1 &&
                    tree.steps.size() == llvm::Log2_32(target.subgroupSize);
  // AMD's permute reads 0 from an inactive lane. For any other shuffle, that
  // value is undefined.
  bool hasAllLanes = llvm::all_of(tree.steps, [&](const TreeStep &step) {
    return step.info.variant != ByteAddress ||
           (block && getThreadCount() % target.subgroupSize == 0 &&
            !uniformity.mayEndThread() &&
            uniformity.isReachedByAll(step.shuffle, Uniformity::Subgroup));
  });
  tree.isReduction =
      isComplete && hasAllLanes && (isReassociable || isAscending);
  if (tree.isReduction)
    return "";
  if (!hasDataParallelPrimitives(target))
    return "it does not combine each lane of the subgroup once";
  return hasLiteralOffsets ? "its lowering uses DPP already" : "";
}

/// Makes a last step that LLVM has reassociated a single op again.
static void restoreTreeStep(TreeStep &step) {
  vector::CombiningKind kind = step.combiner->kind;
  auto localPath = getPathToExpressionRoot(step.input, kind, step.shuffle);
  auto remotePath = getPathToExpressionRoot(step.result, kind);
  for (Operation *op : llvm::concat<Operation *>(localPath, remotePath))
    dropPoisonAndFastMathFlags(op);
  OpBuilder builder(localPath.front());
  Location loc = step.shuffle->getLoc();
  localPath.front()->replaceUsesOfWith(
      step.input,
      step.combiner->createIdentity(builder, loc, step.input.getType()));
  builder.setInsertionPointAfter(step.shuffle);
  Value combined =
      step.combiner->createCombineOp(builder, loc, step.input, step.result);
  remotePath.front()->replaceUsesOfWith(step.result, combined);
  step.result = combined;
  step.ops = {combined.getDefiningOp()};
}

static Value createButterfly(IntegerBuilder &builder, const ShuffleTree &tree,
                             Value value, unsigned subgroupSize) {
  if (tree.isReduction) {
    auto reduction = gpu::SubgroupReduceOp::create(
        builder, value, getGpuReductionKind(*tree.steps.front().combiner),
        /*uniform=*/true);
    reduction->setDiscardableAttr(fullSubgroupAttrName, builder.getUnitAttr());
    return reduction;
  }
  for (const TreeStep &step : tree.steps) {
    auto shuffle =
        gpu::ShuffleOp::create(builder, value, int32_t(step.offset),
                               int32_t(subgroupSize), gpu::ShuffleMode::XOR);
    value = step.combiner->createCombineOp(builder, builder.getLoc(), value,
                                           shuffle.getShuffleResult());
  }
  return value;
}

static void replaceShuffleTree(ShuffleTree &tree, unsigned subgroupSize) {
  Value input = tree.steps.front().input;
  if (tree.steps.back().ops.empty())
    restoreTreeStep(tree.steps.back());
  // LLVM may have moved the last ops into the branch that uses the result.
  const TreeStep &last = tree.steps.back();
  for (Operation *op : llvm::reverse(last.ops))
    op->moveAfter(last.shuffle);
  auto oldOps = llvm::to_vector(tree.steps.front().ops);
  oldOps.push_back(tree.steps.front().shuffle);
  for (const TreeStep &step : llvm::drop_begin(tree.steps))
    llvm::append_range(oldOps, getTreeStepOps(step));
  llvm::sort(oldOps, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });

  Value oldResult = tree.steps.back().result;
  IntegerBuilder builder(oldResult.getDefiningOp());
  if (!tree.assumesWholeRows) {
    oldResult.replaceAllUsesWith(
        createButterfly(builder, tree, input, subgroupSize));
    for (Operation *op : llvm::reverse(oldOps))
      op->erase();
    return;
  }
  Value rowSize = gpu::BlockDimOp::create(builder, gpu::Dimension::x);
  Value hasWholeRows = builder.createIsMultipleOf(rowSize, subgroupSize);
  auto branch = scf::IfOp::create(builder, oldResult.getType(), hasWholeRows,
                                  /*withElseRegion=*/true);
  oldResult.replaceAllUsesWith(branch.getResult(0));
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder,
                       createButterfly(builder, tree, input, subgroupSize));
  builder.setInsertionPointToEnd(branch.elseBlock());
  Operation *yield = scf::YieldOp::create(builder, oldResult);
  for (Operation *op : oldOps)
    op->moveBefore(yield);
}

static SmallVector<TreeStep, 0> findTreeSteps(KernelContext &context,
                                              LaneModel &laneModel) {
  SmallVector<TreeStep, 0> steps;
  context.getKernel()->walk<WalkOrder::PreOrder, ForwardDominanceIterator<>>(
      [&](Operation *op) {
        if (auto step = matchTreeStep(op, laneModel, context.getTarget());
            step && isSelfContained(*step))
          steps.push_back(*step);
      });
  return steps;
}

void reductions::raiseShuffleTrees(KernelContext &context) {
  LaneModel laneModel([](Operation *, SymbolRefAttr) { return nullptr; });
  SmallVector<TreeStep, 0> steps = findTreeSteps(context, laneModel);
  if (steps.empty())
    return;
  unrollShuffleLoops(context, laneModel,
                     llvm::map_to_vector(steps, [](const TreeStep &step) {
                       return step.shuffle;
                     }));

  SmallVector<ShuffleTree, 0> trees;
  DenseMap<Value, size_t> treesByResult;
  for (const TreeStep &step : findTreeSteps(context, laneModel)) {
    size_t index = treesByResult.lookup_or(step.input, trees.size());
    if (index == trees.size() ||
        trees[index].steps.size() == llvm::Log2_32(context.getSubgroupSize()) ||
        !continuesTree(trees[index].steps.back(), step)) {
      index = trees.size();
      trees.emplace_back();
    }
    trees[index].steps.push_back(step);
    treesByResult[step.result] = index;
  }
  {
    ButterflyMatcher matcher(context);
    llvm::erase_if(trees, [&](ShuffleTree &tree) {
      if (tree.steps.size() < 2)
        return true;
      StringRef failure = matcher.matchButterfly(tree);
      return !failure.empty() &&
             failed(context.reportFailure(tree.steps.front().shuffle,
                                          "tree of shuffles not replaced: " +
                                              failure));
    });
  }
  // The input of a tree may be the result of an earlier one.
  for (ShuffleTree &tree : llvm::reverse(trees)) {
    context.reportSuccess(tree.steps.front().shuffle,
                          tree.isReduction
                              ? "replaced a tree of shuffles with a reduction"
                              : "replaced a tree of shuffles with a butterfly");
    replaceShuffleTree(tree, context.getSubgroupSize());
  }
}
