//===- SequentialLoops.cpp - Widens the loop of a single thread -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *stream* is an unconditional unit-stride access of global memory. This file
// selects the streams that become vector accesses, and how they get aligned:
//
//   for k: s += a[i, k] * v[k]       peel for a; v may then be misaligned
//   for k: s += a[i, k] * b[k, j]    peel only if a subgroup has one `i`
//
// In the second loop, lanes that peeled different counts would load different
// rows of `b`, which takes more sectors.

#include "../Utils/ElementAccess.h"
#include "../Utils/PureOps.h"
#include "../Vectorize/SequentialVectorizer.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "LoopUtils.h"
#include "LoopWidening.h"
#include "ValueNumbering.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;
using namespace mlir::gpusafe::vectorization;

/// The most scalar ops in the body of the main loop.
static constexpr unsigned maxMainLoopOps = 384;

/// Returns whether `values` are likely to differ between the lanes of a
/// subgroup. Only the cost of a loop depends on the answer, so unlike
/// UniformityAnalysis it trusts loads and ignores control flow.
static bool isLikelyDivergent(const KernelContext &context, ValueRange values) {
  constexpr size_t maxVisitedValues = 256;
  Dimensions block = context.getBlockSize().value_or(
      Dimensions{context.getSubgroupSize(), 1, 1});
  auto isDivergentAxis = [&](gpu::Dimension dimension) {
    unsigned axis = unsigned(dimension), innerThreadCount = 1;
    for (unsigned size : ArrayRef(block).take_front(axis))
      innerThreadCount *= size;
    return block[axis] > 1 && innerThreadCount % context.getSubgroupSize() != 0;
  };
  SetVector<Value> worklist(llvm::from_range, values);
  for (size_t i = 0; i < std::min(worklist.size(), maxVisitedValues); ++i) {
    // This also finds the loop of an iter_arg.
    if (scf::ForOp loop = scf::getForInductionVarOwner(worklist[i])) {
      worklist.insert(loop.getLowerBound());
      worklist.insert_range(loop.getInitArgs());
    }
    Operation *op = worklist[i].getDefiningOp();
    if (!op)
      continue;
    if (isa<gpu::LaneIdOp>(op))
      return true;
    if (isa<gpu::ThreadIdOp, gpu::GlobalIdOp>(op) &&
        isDivergentAxis(
            op->getAttrOfType<gpu::DimensionAttr>("dimension").getValue()))
      return true;
    op->walk([&](Operation *nested) {
      worklist.insert_range(nested->getOperands());
    });
  }
  return false;
}

namespace {
class SequentialLoopPlanner {
public:
  SequentialLoopPlanner(const KernelContext &context, VectorizationPlan &plan,
                        LaunchConditions &conditions)
      : context(context), plan(plan), loop(plan.loop), conditions(conditions) {}
  FailureOr<SequentialLoopConfig> run();
  /// Returns whether the main loop of the result of `run` needs a raised limit
  /// on registers.
  bool needsManyRegisters() const { return loadedRegisterCount > 32; }

private:
  using Alignment = SequentialLoopConfig::Alignment;

  bool isDivergentStream(const MemoryAccess &stream) const {
    return isLikelyDivergent(context, getAddressOperands(stream.op));
  }
  bool mayStartAligned(const MemoryAccess &stream, bool mustBeStatic) const;
  SmallVector<Operation *> collectScalarAccesses() const;
  Alignment selectStreams();
  LogicalResult addAlignmentConditions();
  unsigned selectInterleaveCount();

  const KernelContext &context;
  VectorizationPlan &plan;
  scf::ForOp loop;
  LaunchConditions &conditions;
  unsigned laneCount = 0, loadedRegisterCount = 0;
};
} // namespace

/// Returns whether each row of `stream` starts aligned if its memref does. A
/// dynamic stride is taken to allow that, unless `mustBeStatic` is set.
bool SequentialLoopPlanner::mayStartAligned(const MemoryAccess &stream,
                                            bool mustBeStatic) const {
  scf::ForOp forOp = loop;
  LinearExpr<Value, uint64_t> index = decomposeIndex(stream.indices.back());
  std::optional<int64_t> start = getConstantIntValue(forOp.getLowerBound());
  if (!start || index.terms.size() != 1)
    return false;
  Value variable = index.terms.front().variable;
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(
          variable.getDefiningOp()))
    variable = variable.getDefiningOp()->getOperand(0);
  if (variable != forOp.getInductionVar() ||
      (*start + index.constant) % laneCount != 0)
    return false;
  SmallVector<int64_t> strides = stream.getType().getStridesAndOffset().first;
  return llvm::all_of(llvm::drop_end(strides), [&](int64_t stride) {
    return ShapedType::isDynamic(stride) ? !mustBeStatic
                                         : stride % laneCount == 0;
  });
}

/// Returns the accesses that are not in the plan, and whose address varies.
SmallVector<Operation *> SequentialLoopPlanner::collectScalarAccesses() const {
  AccessSummary summary;
  summary.addRegions(loop);
  SliceAnalysis invariants(loop);
  SmallVector<Operation *> accesses;
  for (const AccessSummary::Access &access : summary.accesses)
    if (!plan.getAccess(access.op) &&
        !invariants.isComputable(access.op->getOperands()))
      accesses.push_back(access.op);
  return accesses;
}

/// Removes from the plan the streams that stay scalar.
SequentialLoopConfig::Alignment SequentialLoopPlanner::selectStreams() {
  // A divergent stream gains most, since each lane has a sector of its own.
  const auto *divergent = llvm::find_if(plan.accesses, [&](const auto &stream) {
    return isDivergentStream(stream);
  });
  bool isDivergent = divergent != plan.accesses.end();
  MemoryAccess primary = isDivergent ? *divergent : plan.accesses.front();
  ValueNumbering numbering;
  auto isInPrimaryRow = [&](const MemoryAccess &stream) {
    return numbering.areEquivalent(stream.indices, primary.indices);
  };
  auto keepAlignedStreams = [&](bool mustBeStatic) {
    DenseSet<Operation *> alignedOps;
    for (const MemoryAccess &stream : plan.accesses)
      if (mayStartAligned(stream, mustBeStatic))
        alignedOps.insert(stream.op);
    plan.filterAccesses([&](const MemoryAccess &stream) {
      return alignedOps.contains(stream.op);
    });
  };

  if (mayStartAligned(primary, /*mustBeStatic=*/true)) {
    keepAlignedStreams(/*mustBeStatic=*/true);
    return succeeded(addAlignmentConditions()) ? Alignment::Assumed
                                               : Alignment::Checked;
  }
  if (!collectScalarAccesses().empty() &&
      (isDivergent || !llvm::all_of(plan.accesses, isInPrimaryRow))) {
    keepAlignedStreams(/*mustBeStatic=*/false);
    return Alignment::Checked;
  }
  plan.filterAccesses(isInPrimaryRow);
  return Alignment::Peeled;
}

/// Requires the memref of each stream to be aligned. Fails, and adds nothing,
/// unless all are parameters.
LogicalResult SequentialLoopPlanner::addAlignmentConditions() {
  LaunchConditions extended = conditions;
  for (const MemoryAccess &stream : plan.accesses) {
    std::optional<LaunchExpr> address = context.getAddress(stream.memref);
    if (!address)
      return failure();
    extended.add(
        address->isMultipleOf(laneCount * plan.getElementBitWidth(stream) / 8));
  }
  conditions = std::move(extended);
  return success();
}

/// Returns the number of vector iterations whose loads fit the registers.
unsigned SequentialLoopPlanner::selectInterleaveCount() {
  unsigned registerCount = 0;
  bool isDivergent = false;
  for (const MemoryAccess &stream : plan.accesses) {
    registerCount +=
        llvm::divideCeil(laneCount * plan.getElementBitWidth(stream), 32);
    isDivergent |= isDivergentStream(stream);
  }
  // Each lane of a scalar load also has an address of its own.
  for (Operation *access : collectScalarAccesses())
    for (Type type : access->getResultTypes())
      registerCount += laneCount * (getRegisterCount(type) + 2);
  // With a thread for each row there are few threads, so each needs many bytes
  // in flight. Only a small block is sure to have the registers for that.
  std::optional<Dimensions> block = context.getBlockSize();
  bool isSmallBlock = block && (*block)[0] * (*block)[1] * (*block)[2] <= 256;
  unsigned registerBudget = isSmallBlock && isDivergent ? 64 : 32;
  unsigned count = std::min(registerBudget / registerCount,
                            maxMainLoopOps / (laneCount * plan.countLaneOps()));
  count = llvm::bit_floor(std::max(count, 1U));
  if (isSmallBlock && isDivergent)
    loadedRegisterCount = count * registerCount;
  return count;
}

FailureOr<SequentialLoopConfig> SequentialLoopPlanner::run() {
  if (plan.getBitWidth(loop.getInductionVar().getType()) > plan.indexWidth)
    return plan.reject("its induction variable is wider than an index");
  if (isLikelyDivergent(context, {loop.getLowerBound(), loop.getUpperBound()}))
    return plan.reject("its bounds differ between the lanes of a subgroup");
  laneCount = plan.getGPUVectorizationFactor();
  // Beside scalar accesses, more lanes save little and lengthen the edges.
  if (!collectScalarAccesses().empty())
    laneCount = std::min(laneCount, 4U);
  SequentialLoopConfig config;
  config.vectorizationFactor = laneCount;
  config.alignment = selectStreams();
  if (plan.accesses.empty())
    return plan.reject("its rows may start at different alignments");
  if (plan.countLaneOps() * laneCount > maxMainLoopOps)
    return plan.reject("its body is too large to gain from wider accesses");
  if (failed(checkVectorAccessOrder(plan, conditions)))
    return failure();
  config.interleaveCount = selectInterleaveCount();
  return config;
}

/// Returns whether the body of `loop` has no op that involves other threads, so
/// that the lanes of a subgroup may run different copies of it.
static bool hasThreadLocalBody(Operation *loop) {
  auto visit = [](Operation *op) {
    bool isThreadLocal =
        isa<ReconvergeOp, scf::IfOp, scf::YieldOp, memref::LoadOp,
            memref::StoreOp>(op) ||
        isRematerializable(op) ||
        llvm::is_contained({"affine", "ub", "vector"},
                           op->getName().getDialectNamespace());
    return isThreadLocal ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !loop->getRegion(0).walk(visit).wasInterrupted();
}

/// Lets ptxas use 128 registers, unless the kernel has a limit of its own. By
/// default it aims at full occupancy, and delays most loads to get there.
static void raiseRegisterLimit(const KernelContext &context) {
  constexpr unsigned residentThreadCount = 512;
  constexpr StringLiteral minBlocksAttrName = "nvvm.minctasm";
  Operation *kernel = context.getKernel();
  if (!context.getTarget().getInfo().ownsOpPrefix("nvvm") ||
      kernel->hasAttr(minBlocksAttrName) || kernel->hasAttr("nvvm.maxnreg"))
    return;
  Dimensions block = *context.getBlockSize();
  // Each block takes whole subgroups.
  unsigned threadCount =
      llvm::alignTo(block[0] * block[1] * block[2], context.getSubgroupSize());
  kernel->setDiscardableAttr(
      minBlocksAttrName,
      Builder(kernel).getI32IntegerAttr(residentThreadCount / threadCount));
}

LogicalResult loops::widenSequentialLoop(KernelContext &context,
                                         Operation *loop) {
  // LLVM unrolls such a loop fully, which costs less than the checks do.
  constexpr uint64_t minStaticTripCount = 8;
  std::optional<APInt> tripCount =
      cast<LoopLikeOpInterface>(loop).getStaticTripCount();
  if ((tripCount && tripCount->ult(minStaticTripCount)) ||
      !hasThreadLocalBody(loop))
    return failure();
  std::string failureReason;
  VectorizationPlan plan(loop, context.getIndexWidth(), failureReason);
  if (failed(plan.build(/*acrossThreads=*/false, LaneStrategy::Replicate)))
    return failure();
  plan.filterAccesses([](const MemoryAccess &access) {
    return isInGlobalMemory(access.memref);
  });
  if (plan.accesses.empty())
    return failure();

  LaunchConditions conditions(context);
  SequentialLoopPlanner planner(context, plan, conditions);
  FailureOr<SequentialLoopConfig> config = planner.run();
  if (failed(config))
    return context.reportFailure(loop, "loop not widened: " + failureReason);
  if (tripCount && tripCount->ult(config->getMinTripCount()))
    return failure();
  auto emitCondition = [&](VectorBuilder &builder) {
    return conditions.check(context, builder);
  };
  config->emitCondition = emitCondition;
  vectorizeSequentialLoop(plan, *config);
  if (planner.needsManyRegisters())
    raiseRegisterLimit(context);
  context.reportSuccess(
      loop, llvm::formatv("vector accesses in each thread: {0}, lanes: {1}, "
                          "interleave count: {2}",
                          plan.accesses.size(), config->vectorizationFactor,
                          config->interleaveCount));
  loop->erase();
  return success();
}
