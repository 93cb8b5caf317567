//===- RefineLaneRules.cpp - Refinement of rules by attributes ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The rule tables are keyed by op name. This refines a rule by the attributes
// and operands of one op. For example, `gpu.subgroup_reduce` requires all lanes
// only if it has `uniform`, and its result is divergent with a cluster size.

#include "GpuSafe/Models/ScalarOp.h"
#include "LaneRule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isAcquireOrdering(LLVM::AtomicOrdering ordering) {
  using enum LLVM::AtomicOrdering;
  return llvm::is_contained({acquire, acq_rel, seq_cst}, ordering);
}

static void refineGpu(Operation *op, LaneRule &rule) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<gpu::ThreadIdOp, gpu::GlobalIdOp, gpu::BlockIdOp, gpu::BlockDimOp,
            gpu::GridDimOp>([&](auto id) {
        rule.variant = llvm::to_underlying(id.getDimension());
      })
      .Case<gpu::AllReduceOp, gpu::SubgroupReduceOp>([&](auto reduce) {
        if (reduce.getUniform())
          rule.participation = Participation::All;
      })
      .Case([&](gpu::ShuffleOp shuffle) {
        rule.variant = shuffle.getMode() == gpu::ShuffleMode::IDX   ? Index
                       : shuffle.getMode() == gpu::ShuffleMode::XOR ? Butterfly
                                                                    : Relative;
      });
  if (auto reduce = dyn_cast<gpu::SubgroupReduceOp>(op);
      reduce && reduce.getClusterSize())
    rule.uniformity = Uniformity::Divergent;
}

static void refineNVVM(Operation *op, LaneRule &rule) {
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](NVVM::ShflOp shuffle) {
        rule.variant = shuffle.getKind() == NVVM::ShflKind::idx    ? Index
                       : shuffle.getKind() == NVVM::ShflKind::bfly ? Butterfly
                                                                   : Relative;
      })
      .Case([&](NVVM::VoteSyncOp vote) {
        if (vote.getKind() == NVVM::VoteSyncKind::ballot)
          rule = rule.withKind(LaneOpKind::Ballot).withOperands(1);
      })
      .Case([&](NVVM::MatchSyncOp match) {
        if (match.getKind() == NVVM::MatchSyncKind::all)
          rule = rules::maskedVote(0);
      })
      .Case([&](NVVM::ElectSyncOp) {
        if (op->getNumOperands() == 0)
          rule.participation = Participation::All;
      })
      .Case<NVVM::BarrierOp, NVVM::BarrierArriveOp>([&](auto barrier) {
        if (barrier.getNumberOfThreads())
          rule = rules::countedBarrier(barrier.getBarrierId() ? 1 : 0);
        if (barrier.getBarrierId())
          rule.value = 0;
      })
      .Case<NVVM::ClusterArriveOp, NVVM::ClusterArriveRelaxedOp,
            NVVM::ClusterWaitOp>([&](auto barrier) {
        rule.variant = barrier.getAligned() ? Aligned : Unaligned;
      });
}

/// Refines the rule for AMD's split barrier `barrierId`. Only -1 is the
/// workgroup's barrier: a subset of the waves reaches a named barrier, and one
/// wave of each workgroup signals the cluster's.
static LaneRule refineSplitBarrier(const APInt &barrierId, LaneRule rule) {
  return barrierId.isAllOnes() ? rule : rules::active;
}

LaneRule gpusafe::refineIntrinsic(Operation *op, StringRef name,
                                  LaneRule rule) {
  if (rule.kind != LaneOpKind::Barrier || !op->getNumOperands() ||
      !name.starts_with("llvm.amdgcn.s.barrier."))
    return rule;
  std::optional<APInt> barrierId = getIntConstant(op->getOperand(0));
  return barrierId ? refineSplitBarrier(*barrierId, rule) : rule;
}

LaneRule gpusafe::refineRule(Operation *op, LaneRule rule,
                             const LaneModel::SymbolLookupFn &lookupSymbol,
                             ComputeModuleCache &modules) {
  Dialect *dialect = op->getDialect();
  if (isa_and_present<gpu::GPUDialect>(dialect)) {
    refineGpu(op, rule);
  } else if (isa_and_present<NVVM::NVVMDialect>(dialect)) {
    refineNVVM(op, rule);
  } else if (isa<ROCDL::BarrierSignalOp, ROCDL::BarrierSignalIsfirstOp,
                 ROCDL::BarrierWaitOp>(op)) {
    rule = refineSplitBarrier(op->getAttrOfType<IntegerAttr>("id").getValue(),
                              rule);
  } else if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op)) {
    rule.variant = isAcquireOrdering(update.getOrdering());
  } else if (auto exchange = dyn_cast<LLVM::AtomicCmpXchgOp>(op)) {
    rule.variant = isAcquireOrdering(exchange.getSuccessOrdering()) ||
                   isAcquireOrdering(exchange.getFailureOrdering());
  } else if (dialect && dialect->getNamespace() == "spirv") {
    refineSPIRV(op, rule, lookupSymbol, modules);
  }
  return rule;
}
