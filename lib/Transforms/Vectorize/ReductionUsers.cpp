//===- ReductionUsers.cpp - The reductions that use a loop's results ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Matches the use of each result of a loop as a gpu.all_reduce, a
// gpu.subgroup_reduce, an atomic, or an unrolled butterfly. This butterfly
// reduces 4 lanes:
//
//   %1 = arith.addi %partial, (gpu.shuffle xor %partial, 1)
//   %2 = arith.addi %1, (gpu.shuffle xor %1, 2)

#include "../Utils/Describe.h"
#include "../Utils/PureOps.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GroupLegality.h"
#include "LoopLegality.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

namespace {
struct ReductionUser {
  Combiner combiner;
  /// The number of lanes that it combines, or 0 for the workgroup.
  unsigned clusterSize;
  /// The last collective of the reduction.
  Operation *op;
  /// Whether `op` promises that all threads execute it.
  bool isUniform;
};
} // namespace

/// Returns the gpusafe.convergent that wraps only `op`, or else `op`.
static Operation *getWrapperOrSelf(Operation *op) {
  auto wrapper = dyn_cast<ConvergentOp>(op->getParentOp());
  return wrapper && wrapper.getOnlyOp() == op ? wrapper : op;
}

static std::optional<ReductionUser> matchReductionOp(Value partial,
                                                     unsigned subgroupSize) {
  if (!partial.hasOneUse())
    return std::nullopt;
  Operation *op = *partial.user_begin();
  std::optional<Combiner> combiner = Combiner::fromReductionOp(op);
  if (!combiner || !isa<gpu::AllReduceOp, gpu::SubgroupReduceOp>(op))
    return std::nullopt;
  unsigned clusterSize = 0;
  if (auto subgroupReduce = dyn_cast<gpu::SubgroupReduceOp>(op)) {
    clusterSize = subgroupReduce.getClusterSize().value_or(subgroupSize);
    if (subgroupReduce.getClusterStride() != 1 || clusterSize > subgroupSize)
      return std::nullopt;
  }
  return ReductionUser{*combiner, clusterSize, op, op->hasAttr("uniform")};
}

/// Returns whether `op` stays correct for other partial results: an arith op
/// without overflow flags.
static bool acceptsAnyPartialResult(Operation *op) {
  auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  return isa<arith::ArithDialect>(op->getDialect()) &&
         !(flags && (flags.hasNoSignedWrap() || flags.hasNoUnsignedWrap()));
}

/// Matches the two uses of `partial` as a reassociable step with a
/// `gpu.shuffle xor` in `block`, whose intermediate values have no other use.
static std::optional<ShuffleReductionStep> matchButterflyStep(Value partial,
                                                              Block *block) {
  if (!partial.hasNUses(2))
    return std::nullopt;
  Operation *shuffleUser = *partial.user_begin();
  Operation *combineUser = *std::next(partial.user_begin());
  if (!isa<gpu::ShuffleOp>(shuffleUser))
    std::swap(shuffleUser, combineUser);
  auto shuffle = dyn_cast<gpu::ShuffleOp>(shuffleUser);
  if (!shuffle || shuffle.getMode() != gpu::ShuffleMode::XOR ||
      combineUser->getNumResults() != 1)
    return std::nullopt;

  std::optional<ShuffleReductionStep> step =
      matchShuffleReductionStep(combineUser->getResult(0), [&](Operation *op) {
        return op == shuffle ? partial : Value();
      });
  Operation *wrapper = getWrapperOrSelf(shuffle);
  if (!step || !step->combiner || wrapper->getBlock() != block ||
      step->remoteOperand.getDefiningOp() != wrapper ||
      !step->remoteOperand.hasOneUse() ||
      !step->combiner->isReassociable(partial.getType()) ||
      !acceptsAnyPartialResult(combineUser))
    return std::nullopt;
  return step;
}

/// Matches one step, in any order, for each power of two below a cluster size.
static std::optional<ReductionUser> matchButterfly(Value partial, Block *block,
                                                   unsigned subgroupSize) {
  std::optional<ReductionUser> user;
  uint64_t offsetMask = 0;
  while (std::optional<ShuffleReductionStep> step =
             matchButterflyStep(partial, block)) {
    auto shuffle = cast<gpu::ShuffleOp>(step->shuffle);
    std::optional<APInt> offset = getIntConstant(shuffle.getOffset());
    std::optional<APInt> width = getIntConstant(shuffle.getWidth());
    if (!offset || !width || *width != subgroupSize || !offset->isPowerOf2() ||
        offset->uge(subgroupSize) || (offsetMask & offset->getZExtValue()) ||
        (user && user->combiner.kind != step->combiner->kind))
      break;
    offsetMask |= offset->getZExtValue();
    user = {*step->combiner, unsigned(offsetMask + 1), shuffle,
            /*isUniform=*/false};
    partial = step->result;
  }
  return llvm::isMask_64(offsetMask) ? user : std::nullopt;
}

/// Returns whether `guard` runs only `atomic` and pure ops, unless `operand`
/// has the bits of the identity. No other op may use `operand`.
static bool isIdentityGuard(scf::IfOp guard, const AtomicReduction &atomic,
                            Value operand) {
  auto compare = guard.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::ne ||
      !compare->hasOneUse() || !operand.hasNUses(2) || guard.elseBlock())
    return false;
  Value bits = compare.getLhs();
  if (auto cast = bits.getDefiningOp<arith::BitcastOp>();
      cast && bits.hasOneUse())
    bits = cast.getIn();
  TypedAttr identity = atomic.combiner.getIdentity(operand.getType());
  std::optional<APInt> constant = getIntConstant(compare.getRhs());
  if (bits != operand || !identity || !constant)
    return false;
  auto floatIdentity = dyn_cast<FloatAttr>(identity);
  APInt identityBits = floatIdentity ? floatIdentity.getValue().bitcastToAPInt()
                                     : cast<IntegerAttr>(identity).getValue();
  return *constant == identityBits &&
         llvm::all_of(guard.thenBlock()->without_terminator(),
                      [&](Operation &op) {
                        return &op == atomic.op || isPureComputation(&op);
                      });
}

/// Returns whether an op in the kernel of `loop` may read an element
/// between two atomics on it.
static bool mayObserveAtomics(Operation *loop) {
  AccessSummary summary;
  summary.addRegions(loop->getParentOfType<FunctionOpInterface>());
  return summary.unknownOp ||
         llvm::any_of(summary.accesses,
                      [](const AccessSummary::Access &access) {
                        return access.isWrite && !access.op->use_empty();
                      });
}

/// Matches an atomic that adds `partial` to memory, as a reduction over the
/// workgroup. A thread may skip the atomic if `partial` is the identity.
static std::optional<ReductionUser>
matchAtomicUser(Value partial, Operation *loop, ThreadGroup &group) {
  if (partial.hasOneUse() && isa<LLVM::FreezeOp>(*partial.user_begin()))
    partial = partial.user_begin()->getResult(0);
  auto user =
      llvm::find_if(partial.getUsers(), llvm::IsaPred<memref::AtomicRMWOp>);
  if (user == partial.user_end())
    return std::nullopt;
  std::optional<AtomicReduction> atomic = AtomicReduction::match(*user);
  if (!atomic || !atomic->isCombinable() || atomic->getOperand() != partial ||
      mayObserveAtomics(loop))
    return std::nullopt;
  Operation *op = atomic->op;
  if (!partial.hasOneUse()) {
    auto guard = dyn_cast<scf::IfOp>(op->getParentOp());
    if (!guard || !isIdentityGuard(guard, *atomic, partial))
      return std::nullopt;
    op = guard;
  }
  // Each thread has its own private memory, even at a uniform address.
  MemoryLocation::Space space =
      MemoryLocation::getSpace(atomic->getBase().getType());
  if (space != MemoryLocation::Workgroup &&
      !isKernelArgument(getUnderlyingMemRef(atomic->getBase())))
    return std::nullopt;
  group.atomicAddressOperands.push_back(atomic->getBase());
  llvm::append_range(group.atomicAddressOperands, atomic->getIndices());
  return ReductionUser{atomic->combiner, /*clusterSize=*/0, op,
                       /*isUniform=*/false};
}

static std::string describeClusterSize(unsigned clusterSize) {
  return clusterSize ? std::to_string(clusterSize) + " lanes" : "the workgroup";
}

LogicalResult vectorization::matchReductionUsers(Operation *loop,
                                                 unsigned subgroupSize,
                                                 ThreadGroup &group) {
  std::optional<unsigned> clusterSize;
  group.combiners.resize(loop->getNumResults());
  for (auto [index, partial] : llvm::enumerate(loop->getResults())) {
    if (partial.use_empty())
      continue;
    std::optional<ReductionUser> user = matchReductionOp(partial, subgroupSize);
    if (!user)
      user = matchButterfly(partial, loop->getBlock(), subgroupSize);
    if (!user && group.allowsWrites)
      user = matchAtomicUser(partial, loop, group);
    Operation *reduction = user ? getWrapperOrSelf(user->op) : nullptr;
    if (!reduction || reduction->getBlock() != loop->getBlock())
      return group.reject(
          llvm::formatv("result #{0} has a use other than one reduction "
                        "across threads in the same block",
                        index));
    if (clusterSize && *clusterSize != user->clusterSize)
      return group.reject(
          llvm::formatv("result #{0} is reduced over {1}, but an earlier "
                        "result over {2}",
                        index, describeClusterSize(user->clusterSize),
                        describeClusterSize(*clusterSize)));
    clusterSize = user->clusterSize;
    group.combiners[index] = user->combiner;
    if (!user->isUniform)
      group.nonUniformReduction = user->op;
    if (!group.lastReduction || group.lastReduction->isBeforeInBlock(reduction))
      group.lastReduction = reduction;
  }
  if (!clusterSize)
    return group.reject("no result feeds a reduction across threads");
  group.isWorkgroup = *clusterSize == 0;
  group.size = *clusterSize;
  return success();
}
