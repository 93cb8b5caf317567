//===- RowPlan.cpp - Legality of reusing the elements of a row ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A load can take its value from an earlier access of the same address if
// nothing writes that address in between. Without a data race, a write of
// another thread lies between two barriers, so it is among the ops between the
// two accesses too. Each such write must therefore be to a disjoint buffer.
//
// The exception is a store that follows the load in one loop, at the same
// indices. It only overwrites an element that its iteration has already read,
// so `out[j] = f(x[j])` also allows `out` to be `x`.

#include "RowPlan.h"
#include "../Utils/Describe.h"
#include "../Utils/ElementAccess.h"
#include "../Utils/IntegerRange.h"
#include "../Utils/PureOps.h"
#include "../Vectorize/LoopLegality.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LoopUtils.h"
#include "ValueNumbering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

/// This bounds the pairs of accesses, which keeps the time linear.
static constexpr size_t maxRowAccesses = 128;

RowPlan RowPlan::remap(const IRMapping &mapping) const {
  RowPlan copy = *this;
  auto remapValues = [&](const SetVector<Value> &values) {
    SetVector<Value> copies;
    for (Value value : values)
      copies.insert(mapping.lookup(value));
    return copies;
  };
  for (scf::ForOp &loop : copy.loops)
    loop = cast<scf::ForOp>(mapping.lookup(loop.getOperation()));
  copy.sources.clear();
  for (auto [value, source] : sources)
    copy.sources[mapping.lookup(value)] = mapping.lookup(source);
  copy.cachedValues = remapValues(cachedValues);
  copy.hoistedLoads = remapValues(hoistedLoads);
  copy.liveOps.clear();
  for (Operation *op : liveOps)
    copy.liveOps.insert(mapping.lookup(op));
  return copy;
}

//===----------------------------------------------------------------------===//
// Row loops
//===----------------------------------------------------------------------===//

/// Returns the maximum of `value` if it has the range of a thread's index in
/// its block, or in a part of that.
static std::optional<uint64_t> getMaxThreadIndex(const KernelContext &context,
                                                 Value value) {
  IdBounds bounds;
  if (std::optional<Dimensions> block = context.getBlockSize())
    for (auto [maximum, size] : llvm::zip_equal(bounds.maxThreadId, *block))
      maximum = size - 1;
  llvm::ConstantRange range =
      computeIntegerRange(value, context.getIndexWidth(), bounds);
  if (range.getBitWidth() < 32 || range.isSingleElement() ||
      range.getUnsignedMax().ugt(maxBlockThreads))
    return std::nullopt;
  return range.getUnsignedMax().getZExtValue();
}

/// Returns whether the body of `loop` has only arithmetic, scalar accesses and
/// conditionals.
static bool hasUnrollableBody(scf::ForOp loop) {
  auto visit = [](Operation *op) {
    bool isSupported = isRematerializable(op) ||
                       isa<memref::LoadOp, memref::StoreOp, ReconvergeOp,
                           scf::IfOp, scf::YieldOp>(op);
    return isSupported ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !loop.getBody()->walk(visit).wasInterrupted();
}

namespace {
class RowPlanBuilder {
public:
  explicit RowPlanBuilder(const KernelContext &context)
      : context(context), plan(context) {}
  std::optional<RowPlan> run(ArrayRef<Operation *> ops);

private:
  bool collectLoops(ArrayRef<Operation *> ops);
  bool isRowStore(Operation *op);
  bool haveSameAddress(Operation *lhs, Operation *rhs) {
    return numbering.areEquivalent(getAddressOperands(lhs),
                                   getAddressOperands(rhs));
  }
  Operation *findClobber(Operation *load, Operation *firstLoop);
  void setSource(Value value, Value source);
  void planLoad(Operation *load);
  void planLoop(scf::ForOp loop);
  scf::ForOp getRowLoop(Value value);
  void markLiveOps();

  const KernelContext &context;
  RowPlan plan;
  ValueNumbering numbering;
  /// The effects of the loops, and of the ops between them.
  AccessSummary summary;
  /// The unconditional accesses so far whose address depends only on the
  /// iteration.
  SmallVector<Operation *> rowAccesses;
  /// The first load that repeats an access but must stay, and the write that
  /// forces it to.
  std::pair<Operation *, Operation *> blockedLoad = {};
};
} // namespace

bool RowPlanBuilder::collectLoops(ArrayRef<Operation *> ops) {
  auto getBounds = [](scf::ForOp loop) {
    return loop->getOperands().take_front(loop.getNumControlOperands());
  };
  for (Operation *op : ops) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || vectorization::hasLoopAnnotation(loop))
      continue;
    if (!plan.loops.empty()) {
      if (numbering.areEquivalent(getBounds(plan.loops[0]), getBounds(loop)) &&
          hasUnrollableBody(loop))
        plan.loops.push_back(loop);
      continue;
    }
    std::optional<uint64_t> maxLowerBound =
        getMaxThreadIndex(context, loop.getLowerBound());
    std::optional<LaunchExpr> upperBound =
        context.matchLaunchExpr(loop.getUpperBound());
    std::optional<LaunchExpr> step = context.matchLaunchExpr(loop.getStep());
    if (!maxLowerBound || !upperBound || !step || !hasUnrollableBody(loop))
      continue;
    plan.loops.push_back(loop);
    plan.maxLowerBound = *maxLowerBound;
    plan.upperBound = *upperBound;
    plan.step = *step;
  }
  return plan.loops.size() > 1;
}

//===----------------------------------------------------------------------===//
// Reuse
//===----------------------------------------------------------------------===//

/// Returns whether `index` differs between any two iterations of a row loop.
static bool differsInEachIteration(Value index, scf::ForOp loop,
                                   SliceAnalysis &invariants) {
  for (unsigned depth = 0; depth < maxSliceDepth; ++depth) {
    if (index == loop.getInductionVar())
      return true;
    ScalarOp op = ScalarOp::match(index);
    if (!llvm::is_contained({Opcode::Add, Opcode::Sub, Opcode::CastSigned,
                             Opcode::CastUnsigned},
                            op.opcode) ||
        getIntWidth(index.getType(), 32) < 32)
      return false;
    llvm::erase_if(op.operands, [&](Value operand) {
      return invariants.isComputable(operand);
    });
    if (op.operands.size() != 1)
      return false;
    index = op.operands.front();
  }
  return false;
}

/// Returns whether `op` stores to another element in each iteration of a row
/// loop, unconditionally.
bool RowPlanBuilder::isRowStore(Operation *op) {
  auto store = dyn_cast<memref::StoreOp>(op);
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  if (!store || !llvm::is_contained(plan.loops, loop) ||
      store.getIndices().empty() || !store.getMemRefType().isStrided() ||
      !store.getMemRefType().isLastDimUnitStride())
    return false;
  SliceAnalysis invariants(loop);
  ValueRange address = getAddressOperands(store);
  return invariants.isComputable(address.drop_back()) &&
         differsInEachIteration(address.back(), loop, invariants);
}

/// Returns a write that may change the element of `load` between the start of
/// `firstLoop` and `load`. If conditions exclude every such write, this adds
/// them to the plan and returns null. It ignores the stores that can be the
/// source of `load`.
Operation *RowPlanBuilder::findClobber(Operation *load, Operation *firstLoop) {
  Operation *loop = load->getParentOp();
  ValueRange address = getAddressOperands(load);
  LaunchConditions conditions = plan.conditions;
  for (const AccessSummary::Access &write : summary.accesses) {
    Operation *position = loop->getBlock()->findAncestorOpInBlock(*write.op);
    if (!write.isWrite || position->isBeforeInBlock(firstLoop) ||
        loop->isBeforeInBlock(position))
      continue;
    bool hasSameIndices =
        isRowStore(write.op) &&
        numbering.areEquivalent(getAddressOperands(write.op).drop_front(),
                                address.drop_front());
    if (hasSameIndices && haveSameAddress(write.op, load))
      continue;
    bool allowsIdentical =
        hasSameIndices && position == loop && load->isBeforeInBlock(write.op);
    if (failed(
            allowsIdentical
                ? conditions.addDisjointOrIdentical(address[0], write.address)
                : conditions.addDisjoint(address[0], write.address)))
      return write.op;
  }
  plan.conditions = std::move(conditions);
  return nullptr;
}

void RowPlanBuilder::setSource(Value value, Value source) {
  numbering.setLeader(value, source);
  if (Value earlierSource = plan.sources.lookup(source))
    source = earlierSource;
  plan.sources[value] = source;
}

void RowPlanBuilder::planLoad(Operation *load) {
  Operation *loop = load->getParentOp();
  auto reversed = llvm::reverse(rowAccesses);
  auto latest = llvm::find_if(
      reversed, [&](Operation *other) { return haveSameAddress(other, load); });
  if (latest != reversed.end()) {
    Operation *source = *latest;
    Operation *clobber = findClobber(load, source->getParentOp());
    if (!clobber)
      return setSource(load->getResult(0), isa<memref::StoreOp>(source)
                                               ? source->getOperand(0)
                                               : source->getResult(0));
    if (!blockedLoad.first)
      blockedLoad = {load, clobber};
    if (source->getParentOp() == loop)
      return;
  }
  if (!findClobber(load, loop))
    plan.hoistedLoads.insert(load->getResult(0));
}

/// Returns whether recomputing `op` costs more than a register does.
static bool isProfitableToCache(Operation *op) {
  return op->getNumResults() == 1 &&
         (isa<arith::DivFOp, arith::RemFOp>(op) ||
          (isa<math::MathDialect>(op->getDialect()) &&
           ScalarOp::match(op->getResult(0)).opcode == Opcode::Unknown));
}

void RowPlanBuilder::planLoop(scf::ForOp loop) {
  SliceAnalysis iterationValues(loop, loop.getInductionVar());
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (isa<memref::LoadOp>(op) &&
        iterationValues.isComputable(getAddressOperands(&op))) {
      planLoad(&op);
      rowAccesses.push_back(&op);
    } else if (isRowStore(&op)) {
      rowAccesses.push_back(&op);
    } else if (isProfitableToCache(&op)) {
      Value leader = numbering.getLeader(op.getResult(0));
      scf::ForOp leaderLoop = getRowLoop(leader);
      if (leaderLoop && leaderLoop->isBeforeInBlock(loop))
        plan.sources[op.getResult(0)] = leader;
    }
  }
}

/// Returns the row loop whose body defines `value` directly, or null.
scf::ForOp RowPlanBuilder::getRowLoop(Value value) {
  auto loop = dyn_cast<scf::ForOp>(value.getParentBlock()->getParentOp());
  return llvm::is_contained(plan.loops, loop) ? loop : nullptr;
}

/// Fills in `liveOps` and `cachedValues`, from the last op to the first.
void RowPlanBuilder::markLiveOps() {
  DenseSet<Value> liveValues;
  for (scf::ForOp loop : llvm::reverse(plan.loops)) {
    for (Operation &op : llvm::reverse(*loop.getBody())) {
      bool isRemovable = isRematerializable(&op) || isa<memref::LoadOp>(op);
      if (isRemovable && llvm::none_of(op.getResults(), [&](Value result) {
            return liveValues.contains(result);
          }))
        continue;
      plan.liveOps.insert(&op);
      Value source =
          isRemovable ? plan.sources.lookup(op.getResult(0)) : nullptr;
      if (!source) {
        op.walk([&](Operation *nested) {
          liveValues.insert_range(nested->getOperands());
        });
        continue;
      }
      liveValues.insert(source);
      if (getRowLoop(source) && getRowLoop(source) != loop)
        plan.cachedValues.insert(source);
    }
  }
  plan.hoistedLoads.remove_if(
      [&](Value loaded) { return !liveValues.contains(loaded); });
}

std::optional<RowPlan> RowPlanBuilder::run(ArrayRef<Operation *> ops) {
  if (!collectLoops(ops))
    return std::nullopt;
  scf::ForOp firstLoop = plan.loops.front();
  auto reject = [&](const Twine &reason) {
    (void)context.reportFailure(firstLoop, "the row is not cached: " + reason);
    return std::nullopt;
  };
  for (Operation *op = firstLoop; op != plan.loops.back()->getNextNode();
       op = op->getNextNode()) {
    // A second version of the range would make the allocation dynamic.
    if (!context.isVariant() && isa<memref::AllocaOp, LLVM::AllocaOp>(op))
      return reject(describeOp(op) + " is between the loops");
    summary.addOp(op);
  }
  Operation *orderingOp = summary.unknownOp;
  for (const AccessSummary::Access &access : summary.accesses)
    if (access.isWrite && !access.op->use_empty())
      orderingOp = access.op;
  if (orderingOp)
    return reject(describeOp(orderingOp) +
                  " may make a write of another thread visible");
  if (summary.accesses.size() > maxRowAccesses)
    return reject("its loops span more than " + Twine(maxRowAccesses) +
                  " accesses");

  for (scf::ForOp loop : llvm::drop_begin(plan.loops))
    numbering.setLeader(loop.getInductionVar(), firstLoop.getInductionVar());
  for (scf::ForOp loop : plan.loops)
    planLoop(loop);
  markLiveOps();
  if (!plan.cachedValues.empty())
    return std::move(plan);
  if (blockedLoad.first)
    return reject(describeOp(blockedLoad.second) + " may change what " +
                  describeOp(blockedLoad.first) + " reads");
  return std::nullopt;
}

std::optional<RowPlan> loops::buildRowPlan(const KernelContext &context,
                                           ArrayRef<Operation *> ops) {
  return RowPlanBuilder(context).run(ops);
}
