//===- AggregateAtomics.cpp - Combines the atomics of threads -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Atomics on one address execute one after another. This pass reduces the
// operands of a block or of a subgroup first, and lets one thread update:
//
//   scf.if %inBounds {                %own = scf.if %inBounds -> f32 ...
//     atomic_rmw addf %v, %m[]   =>   %sum = gpu.all_reduce add %own uniform
//   }                                 scf.if (thread == 0 && %sum != -0.0) {
//                                       atomic_rmw addf %sum, %m[]
//                                     }
//
// A reduction needs all its threads, so the atomic is delayed to the end of the
// kernel if it may be, or else to the end of the divergent branches around it.
// Otherwise the subgroup tests at run time whether all its lanes are active.

#include "../Utils/KernelPassDialects.h"
#include "../Utils/OpRanges.h"
#include "../Utils/ThreadIds.h"
#include "AtomicRewrites.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Models/TargetInfo.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_AGGREGATEATOMICS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

namespace {
/// The decision for one group of atomics.
struct Aggregation {
  enum Kind {
    /// The block or the subgroup reduces at the end of `scope`.
    InBlock,
    InSubgroup,
    /// The subgroup reduces if all its lanes execute the atomic on one address.
    InFullSubgroup,
  };

  Kind kind;
  AtomicGroup group;
  /// The kernel, an op around the group, or its only atomic.
  Operation *scope;
  LaunchExpr condition = 1;
  /// The positions of the address operands that may differ between lanes.
  SmallVector<unsigned, 1> divergentOperands = {};
};

class AggregationPlanner {
public:
  explicit AggregationPlanner(KernelContext &context)
      : context(context), analysis(context),
        uniformity(analysis.getUniformity()) {}

  /// Returns the aggregations, in which those at the end of the kernel have the
  /// order of their atomics.
  SmallVector<Aggregation> planAggregations();

private:
  unsigned estimateThreadCount(const AtomicGroup &group);
  bool isAggregatedByBackEnd(const AtomicReduction &atomic);
  bool mayBeRare(const AtomicReduction &atomic);
  bool isProbablyUniform(Value value, Operation *user, unsigned depth = 6);
  StringRef planAtKernelEnd(const AtomicGroup &group);
  StringRef planInPlace(const AtomicReduction &atomic);

  KernelContext &context;
  AtomicAnalysis analysis;
  KernelUniformity &uniformity;
  SmallVector<Aggregation> aggregations;
};
} // namespace

unsigned AggregationPlanner::estimateThreadCount(const AtomicGroup &group) {
  unsigned count = 0;
  for (const AtomicReduction &atomic : group)
    count = std::max(count, uniformity.estimateThreadCount(atomic.op));
  return count;
}

/// ptxas reduces the 32-bit integers of a warp by `redux`, if it sees that the
/// address is uniform. AMD's back end is as fast only for a uniform operand.
bool AggregationPlanner::isAggregatedByBackEnd(const AtomicReduction &atomic) {
  if (!isa<IntegerType>(atomic.getType()) ||
      atomic.combiner.kind == vector::CombiningKind::MUL ||
      !analysis.isAddressUniform(atomic, Uniformity::Workgroup))
    return false;
  unsigned width = atomic.getType().getIntOrFloatBitWidth();
  if (!context.getTarget().getInfo().hasScalarRegisters())
    return width == 32;
  return width >= 32 && uniformity.isUniform(atomic.getOperand(), atomic.op,
                                             Uniformity::Workgroup);
}

/// Returns whether `atomic` is guarded by loaded data, as a count of errors is,
/// in a thread that may be too short to hide the cost of a reduction.
bool AggregationPlanner::mayBeRare(const AtomicReduction &atomic) {
  auto isLoop = [&](Operation *op) {
    return isa<LoopLikeOpInterface>(op) || analysis.isInLoop(op);
  };
  return !analysis.isInLoop(atomic.op) &&
         llvm::any_of(uniformity.getGuards(atomic.op),
                      [&](ExecutionGuard guard) {
                        return analysis.dependsOn(guard.condition,
                                                  readsMemory) &&
                               !analysis.dependsOn(guard.condition, isLoop);
                      }) &&
         !analysis.dependsOn(atomic.getOperand(), isLoop);
}

/// Returns whether `value` is equal in most subgroups, as a row index is.
bool AggregationPlanner::isProbablyUniform(Value value, Operation *user,
                                           unsigned depth) {
  if (uniformity.isUniform(value, user, Uniformity::Subgroup))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return false;
  if (analysis.getLaneOpKind(op) == LaneOpKind::ThreadId)
    return !context.getBlockSize() &&
           uniformity.getCallGraph().getLaneOpSummary(op)->variant != 0;
  if (isa<arith::DivUIOp, arith::DivSIOp, LLVM::UDivOp, LLVM::SDivOp>(op)) {
    std::optional<APInt> divisor = getIntConstant(op->getOperand(1));
    return (!divisor ||
            divisor->uge(uint64_t(2) * context.getSubgroupSize())) &&
           isProbablyUniform(op->getOperand(1), user, depth - 1) &&
           !analysis.dependsOn(op->getOperand(0), readsMemory);
  }
  return (isa<LLVM::GEPOp>(op) ||
          ScalarOp::match(value).opcode != Opcode::Unknown) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isProbablyUniform(operand, user, depth - 1);
         });
}

/// Returns why `group` is not aggregated at the end, or an empty string.
StringRef AggregationPlanner::planAtKernelEnd(const AtomicGroup &group) {
  Operation *kernel = context.getKernel();
  const AtomicReduction &first = group.front();
  auto isUniformAt = [&](Uniformity level) {
    return llvm::all_of(group, [&](const AtomicReduction &atomic) {
      return analysis.isAddressUniform(atomic, level);
    });
  };
  if (!isUniformAt(Uniformity::Subgroup))
    return "its address may differ between the lanes of a subgroup";
  if (!llvm::all_of(group,
                    [&](const AtomicReduction &atomic) {
                      return canAccumulateThrough(atomic.op, kernel);
                    }) ||
      !llvm::all_of(getAddressOperands(first), [&](Value operand) {
        return analysis.canRecomputeAfter(operand, kernel);
      }))
    return "its address cannot be computed at the end of the kernel";

  // A barrier is profitable only if all blocks contend for the address.
  unsigned subgroupCount = llvm::divideCeil(uniformity.getLikelyThreadCount(),
                                            context.getSubgroupSize());
  constexpr uint64_t maxReductionBytes = 512;
  bool usesBlock =
      subgroupCount > 1 && isUniformAt(Uniformity::Uniform) &&
      analysis.getSpace(first) == MemoryLocation::Global &&
      analysis.getWorkgroupMemoryFailure(maxReductionBytes).empty();
  if (!usesBlock && group.size() == 1 && !analysis.isInLoop(first.op) &&
      isAggregatedByBackEnd(first))
    return "the back end combines the atomics of a subgroup";
  // A variant spreads the cost of the reduction over several source threads.
  if (!context.isVariant() &&
      llvm::all_of(group, [&](const AtomicReduction &atomic) {
        return mayBeRare(atomic);
      }))
    return "a condition on data may make it too rare for a profitable "
           "reduction";
  if (!usesBlock && estimateThreadCount(group) <= subgroupCount)
    return "one lane of each subgroup executes it";
  Aggregation::Kind kind =
      usesBlock ? Aggregation::InBlock : Aggregation::InSubgroup;

  // One thread executes the updates of all groups of one kind, in order.
  auto staysOrdered = [&](Operation *later) {
    return llvm::any_of(aggregations, [&](const Aggregation &other) {
      auto isLater = [&](const AtomicReduction &atomic) {
        return atomic.op == later;
      };
      auto followsLater = [&](const AtomicReduction &atomic) {
        return analysis.mayFollow(later, atomic.op);
      };
      return other.scope == kernel && other.kind == kind &&
             llvm::any_of(other.group, isLater) &&
             llvm::none_of(group, followsLater);
    });
  };
  DelayLegality legality = analysis.checkDelay(group, kernel, staysOrdered);
  if (!legality.failure.empty())
    return legality.failure;
  if (!context.isVariant() && !legality.condition.getConstant())
    return "a later op may access the same address";
  if (StringRef failure = analysis.getEpilogueFailure(); !failure.empty())
    return failure;
  aggregations.push_back({kind, group, kernel, legality.condition});
  return "";
}

/// Returns why `atomic` is not aggregated, or an empty string.
StringRef AggregationPlanner::planInPlace(const AtomicReduction &atomic) {
  if (isAggregatedByBackEnd(atomic))
    return "the back end combines the atomics of a subgroup";
  if (estimateThreadCount({atomic}) * context.getSubgroupSize() <
      4 * uniformity.getLikelyThreadCount())
    return "too few lanes of each subgroup execute it";

  SmallVector<Value> address = getAddressOperands(atomic);
  if (analysis.isAddressUniform(atomic, Uniformity::Subgroup) &&
      analysis.getEpilogueFailure().empty()) {
    Operation *scope = atomic.op;
    while (!uniformity.isReachedByAll(scope, Uniformity::Subgroup) &&
           isa<scf::IfOp>(scope->getParentOp()))
      scope = scope->getParentOp();
    DelayLegality legality = analysis.checkDelay({atomic}, scope);
    if (uniformity.isReachedByAll(scope, Uniformity::Subgroup) &&
        legality.failure.empty() && legality.condition.getConstant() &&
        llvm::all_of(address, [&](Value operand) {
          return analysis.canRecomputeAfter(operand, scope);
        })) {
      aggregations.push_back({Aggregation::InSubgroup, {atomic}, scope});
      return "";
    }
  }

  // The test uses `match.all.sync`.
  MemoryLocation::Space space = analysis.getSpace(atomic);
  if (getNVIDIAComputeCapability(context.getTarget().chip) < 70 ||
      (space != MemoryLocation::Global && space != MemoryLocation::Workgroup))
    return "some lanes of a subgroup may skip it or use another address";
  Aggregation aggregation = {Aggregation::InFullSubgroup, {atomic}, atomic.op};
  for (auto [position, operand] : llvm::enumerate(address)) {
    if (uniformity.isUniform(operand, atomic.op, Uniformity::Subgroup))
      continue;
    if (isa<MemRefType>(operand.getType()) ||
        !isProbablyUniform(operand, atomic.op))
      return "its address may differ between the lanes of a subgroup";
    aggregation.divergentOperands.push_back(position);
  }
  aggregations.push_back(aggregation);
  return "";
}

SmallVector<Aggregation> AggregationPlanner::planAggregations() {
  SmallVector<AtomicGroup> groups;
  for (const AtomicReduction &atomic : analysis.getAtomics()) {
    if (!llvm::all_of(getAddressOperands(atomic), [&](Value operand) {
          return isProbablyUniform(operand, atomic.op);
        }))
      continue;
    if (atomic.isCombinable())
      addToAddressGroup(groups, atomic);
    else
      (void)context.reportFailure(atomic.op, "atomic not aggregated: " +
                                                 atomic.getCombiningFailure());
  }
  // Whether a group may be delayed depends on the decisions for later groups.
  for (AtomicGroup &group : llvm::reverse(groups)) {
    if (estimateThreadCount(group) <= 1)
      continue;
    StringRef failure = planAtKernelEnd(group);
    if (failure.empty())
      continue;
    // One version of a loop may have been hoisted, and the other not.
    AtomicGroup delayable =
        llvm::filter_to_vector<2>(group, [&](const AtomicReduction &atomic) {
          DelayLegality legality =
              analysis.checkDelay({atomic}, context.getKernel());
          return legality.failure.empty() && legality.condition.getConstant();
        });
    if (!delayable.empty() && delayable.size() < group.size() &&
        planAtKernelEnd(delayable).empty())
      llvm::erase_if(group, [&](const AtomicReduction &atomic) {
        return llvm::is_contained(
            llvm::map_range(delayable, std::mem_fn(&AtomicReduction::op)),
            atomic.op);
      });
    for (const AtomicReduction &atomic : group)
      if (StringRef localFailure = planInPlace(atomic); !localFailure.empty())
        (void)context.reportFailure(
            atomic.op,
            "atomic not aggregated: " + failure +
                (localFailure == failure ? "" : ", and " + localFailure.str()));
  }
  std::ranges::reverse(aggregations);
  return aggregations;
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

static Value createReductionOfThreads(IntegerBuilder &builder,
                                      const Aggregation &aggregation,
                                      Value value) {
  gpu::AllReduceOperation operation =
      getGpuReductionKind(aggregation.group.front().combiner);
  if (aggregation.kind != Aggregation::InBlock)
    return gpu::SubgroupReduceOp::create(builder, value, operation,
                                         /*uniform=*/true);
  return gpu::AllReduceOp::create(
      builder, value, builder.getAttr<gpu::AllReduceOperationAttr>(operation),
      /*uniform=*/true);
}

/// Moves `builder` into a branch that only the first thread of a group takes.
static void enterIfFirstThread(IntegerBuilder &builder, KernelContext &context,
                               Aggregation::Kind kind) {
  Value id = kind == Aggregation::InBlock
                 ? createLinearThreadId(builder, context.getBlockSize())
                 : gpu::LaneIdOp::create(builder, IntegerAttr());
  enterIf(builder, builder.createCmp(arith::CmpIPredicate::eq, id, 0));
}

/// Rewrites `aggregations`, which all have the kernel as their scope.
static void aggregateAtKernelEnd(KernelContext &context,
                                 ArrayRef<Aggregation> aggregations) {
  Operation *kernel = context.getKernel();
  IntegerBuilder builder(unifyReturns(context.getKernel()));
  // Adjacent reductions share their barrier.
  SmallVector<Value> totals;
  for (const Aggregation &aggregation : aggregations) {
    if (context.isVariant())
      context.requireCondition(aggregation.condition);
    builder.setLoc(aggregation.group.front().op->getLoc());
    Value operand = accumulateOperands(aggregation.group, kernel);
    totals.push_back(createReductionOfThreads(builder, aggregation, operand));
  }
  for (auto [aggregation, total] : llvm::zip(aggregations, totals)) {
    IntegerBuilder inner(aggregation.group.front().op->getLoc(), builder);
    enterIfFirstThread(inner, context, aggregation.kind);
    createGuardedAtomic(inner, aggregation.group.front(), total, kernel);
  }
}

/// Creates whether all lanes of the warp are active and have one address.
static Value createFullSubgroupTest(IntegerBuilder &builder,
                                    const Aggregation &aggregation) {
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  auto createCall = [&](StringRef name, Type type, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(builder, type,
                                         builder.getStringAttr(name), operands)
        .getResult(0);
  };
  Value active = createCall("llvm.nvvm.activemask", i32, {});
  Value mask = active;
  SmallVector<Value> address = getAddressOperands(aggregation.group.front());
  for (unsigned position : aggregation.divergentOperands) {
    Value key = address[position];
    key = key.getType().isIndex() ? builder.createIntCast(key, i64)
                                  : LLVM::PtrToIntOp::create(builder, i64, key);
    Type pairType = LLVM::LLVMStructType::getLiteral(
        builder.getContext(), {i32, builder.getI1Type()});
    Value pair =
        createCall("llvm.nvvm.match.all.sync.i64p", pairType, {active, key});
    mask = arith::AndIOp::create(
        builder, mask, LLVM::ExtractValueOp::create(builder, pair, 0));
  }
  return builder.createCmp(arith::CmpIPredicate::eq, mask, -1);
}

/// Rewrites `aggregation`, whose scope is `scope`.
static void aggregateInPlace(KernelContext &context,
                             const Aggregation &aggregation, Operation *scope) {
  const AtomicReduction &atomic = aggregation.group.front();
  if (aggregation.kind == Aggregation::InFullSubgroup) {
    IntegerBuilder builder(atomic.op);
    versionOps(atomic.op, atomic.op,
               createFullSubgroupTest(builder, aggregation));
  }
  Value operand = scope == atomic.op
                      ? atomic.getOperand()
                      : accumulateOperands(aggregation.group, scope);
  IntegerBuilder builder(atomic.op);
  builder.setInsertionPointAfter(scope);
  Value total = createReductionOfThreads(builder, aggregation, operand);
  enterIfFirstThread(builder, context, aggregation.kind);
  createGuardedAtomic(builder, atomic, total, scope);
}

namespace {
struct AggregateAtomicsPass
    : gpusafe::impl::AggregateAtomicsBase<AggregateAtomicsPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

void AggregateAtomicsPass::optimizeKernel(KernelContext &context) {
  if (!hasAtomicReduction(context.getKernel()))
    return;
  SmallVector<Aggregation> aggregations =
      AggregationPlanner(context).planAggregations();
  // A rewrite replaces the ops around its atomics, so each scope is found again
  // by its distance from the atomic.
  SmallVector<Aggregation> atKernelEnd;
  SmallVector<std::pair<const Aggregation *, unsigned>> inPlace;
  for (const Aggregation &aggregation : aggregations) {
    Operation *op = aggregation.group.front().op;
    context.reportSuccess(op, aggregation.kind == Aggregation::InBlock
                                  ? "combined the atomics of each block"
                                  : "combined the atomics of each subgroup");
    unsigned distance = 0;
    for (; op != aggregation.scope; op = op->getParentOp())
      ++distance;
    if (aggregation.scope == context.getKernel())
      atKernelEnd.push_back(aggregation);
    else
      inPlace.emplace_back(&aggregation, distance);
  }
  for (auto [aggregation, distance] : inPlace) {
    Operation *scope = aggregation->group.front().op;
    while (distance--)
      scope = scope->getParentOp();
    aggregateInPlace(context, *aggregation, scope);
  }
  if (!atKernelEnd.empty())
    aggregateAtKernelEnd(context, atKernelEnd);
  for (const Aggregation &aggregation : aggregations)
    for (const AtomicReduction &atomic : aggregation.group)
      atomic.op->erase();
}
