//===- CollectiveOperands.cpp - Operands of inactive threads --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After predication, inactive threads execute a collective too, and must not
// change its result in the active ones. They pass the identity to a reduction
// or a vote, and zero to a shuffle. They compute every other operand.
//
//   scf.if %c {                             %x = arith.select %c, %v, %allOnes
//     %r = gpu.subgroup_reduce and %v  =>   %r = gpu.subgroup_reduce and %x
//   }

#include "PredicationPlan.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

/// Returns the operator that `name`, a component of the name of a vendor's
/// reduction or vote, denotes for operands of `type`. `all` treats every
/// nonzero value as true, so the identity of `and` serves for it.
static std::optional<vector::CombiningKind>
parseCombiningKind(StringRef name, Type type, bool isUnsigned) {
  using enum vector::CombiningKind;
  bool isFloat = isa<FloatType>(type);
  return llvm::StringSwitch<std::optional<vector::CombiningKind>>(name)
      .Cases({"add", "popc"}, ADD)
      .Cases({"and", "all"}, AND)
      .Cases({"or", "any", "ballot"}, OR)
      .Case("xor", XOR)
      .Case("umin", MINUI)
      .Case("umax", MAXUI)
      .Case("min", isFloat ? MINNUMF : (isUnsigned ? MINUI : MINSI))
      .Case("max", isFloat ? MAXNUMF : (isUnsigned ? MAXUI : MAXSI))
      .Default(std::nullopt);
}

std::optional<CollectiveReduction>
repairing::matchCollectiveReduction(const PredicationPlanner &planner,
                                    Operation *op) {
  if (!op->getNumOperands() || op->getNumResults() != 1 ||
      !planner.getLaneOpInfo(op).collective)
    return std::nullopt;
  if (std::optional<Combiner> combiner = Combiner::fromReductionOp(op))
    return {{*combiner, &op->getOpOperand(0)}};

  StringRef name = getInstructionName(op);
  OpOperand *operand =
      &op->getOpOperand(name.contains("redux") ? 0 : op->getNumOperands() - 1);
  bool isUnsigned = false;
  if (auto vote = dyn_cast<NVVM::VoteSyncOp>(op)) {
    name = stringifyEnum(vote.getKind());
  } else if (auto redux = dyn_cast<NVVM::ReduxOp>(op)) {
    name = stringifyEnum(redux.getKind());
  } else if (auto barrier = dyn_cast<NVVM::BarrierOp>(op)) {
    name = stringifyEnum(*barrier.getReductionOp());
  } else if (name.consume_front("llvm.nvvm.")) {
    if (!name.consume_front("vote.") && !name.consume_front("redux.sync.") &&
        !name.consume_front("barrier.cta.red."))
      return std::nullopt;
    name = name.split('.').first;
  } else if (auto callee =
                 planner.assumedUniformity.getCallGraph().resolveCallee(op)) {
    name = callee.getName();
    size_t length = 0;
    if (name.consume_front("__ockl_wgred_")) {
      name = name.split('_').first;
    } else if (name.consume_front("_Z") && !name.consumeInteger(10, length) &&
               name.contains("_group_") && op->getNumOperands() == 1) {
      // The mangled name of an OpenCL built-in ends in its parameter type.
      isUnsigned = llvm::is_contained(StringRef("hjmt"), name.back());
      name = name.take_front(length).rsplit('_').second;
    } else {
      return std::nullopt;
    }
  }
  std::optional<vector::CombiningKind> kind =
      parseCombiningKind(name, operand->get().getType(), isUnsigned);
  if (!kind)
    return std::nullopt;
  return {{{*kind, {}}, operand}};
}

/// Fails unless the collective `op` allows every thread to participate.
static LogicalResult checkParticipation(PredicationPlanner &planner,
                                        Operation *op, const LaneOpInfo &info) {
  if (info.participation == Participation::Count && !isa<gpu::ShuffleOp>(op))
    return planner.function.reportFailure(
        op, getQuotedName(op) + " has an explicit thread count, which inactive "
                                "threads would exceed");
  if (info.participation != Participation::Mask)
    return success();
  std::optional<uint64_t> mask =
      info.members.value
          ? planner.assumedUniformity.getState(info.members.value).getConstant()
          : info.members.literal;
  if (uint32_t(mask.value_or(0)) == UINT32_MAX)
    return success();
  std::string maskText =
      mask ? "0x" + llvm::utohexstr(uint32_t(*mask), /*LowerCase=*/true)
           : "not constant";
  return planner.function.reportFailure(
      op, "the member mask of " + getQuotedName(op) + " is " + maskText +
              "; expected 0xffffffff, since only the lanes in the mask may "
              "execute it");
}

/// Returns whether `op` is a barrier with no result and no other effect.
static bool isPlainBarrier(Operation *op, const LaneOpInfo &info) {
  if (info.kind != LaneOpKind::Barrier || op->getNumResults() ||
      info.collective->participation == Participation::Active)
    return false;
  if (!isa<LLVM::InlineAsmOp, NVVM::InlinePtxOp>(op))
    return true;
  // Inline assembly may contain other instructions besides the barrier.
  StringRef text = op->getAttrOfType<StringAttr>(
      isa<LLVM::InlineAsmOp>(op) ? "asm_string" : "ptxCode");
  return text.trim(" \t\n;").find_first_of(";\n") == StringRef::npos;
}

LogicalResult repairing::planCollectiveOperands(PredicationPlanner &planner,
                                                Operation *op) {
  PredicationPlan &plan = planner.plan;
  LaneOpInfo info = planner.getLaneOpInfo(op);
  if (failed(checkParticipation(planner, op, info)))
    return failure();

  OpOperand *dataOperand = nullptr;
  bool isShuffle = info.kind == LaneOpKind::Shuffle;
  std::optional<CollectiveReduction> reduction =
      matchCollectiveReduction(planner, op);
  if (reduction &&
      reduction->combiner.getIdentity(reduction->operand->get().getType())) {
    dataOperand = reduction->operand;
    plan.inactiveLaneOperands[dataOperand] = reduction->combiner;
  } else if (isShuffle && !isa<LLVM::InlineAsmOp, NVVM::InlinePtxOp>(op)) {
    dataOperand = &getShuffledOperand(op);
    plan.inactiveLaneOperands[dataOperand] = std::nullopt;
  } else if (!isPlainBarrier(op, info)) {
    return planner.function.reportFailure(
        op, "no identity is known that inactive threads could pass to " +
                getQuotedName(op));
  }

  plan.unpredicatedOps.insert(op);
  for (OpOperand &operand : op->getOpOperands()) {
    if (&operand == dataOperand)
      continue;
    if (succeeded(planner.speculate(operand.get(), planner.getRoot(op))))
      continue;
    // An inactive lane discards the result, so it may read from any lane.
    if (!isShuffle || operand.get() != info.lane.value ||
        operand.get() == info.members.value)
      return planner.function.reportFailure(
          op, "operand #" + Twine(operand.getOperandNumber()) + " of " +
                  getQuotedName(op) +
                  " cannot be computed in inactive threads");
    plan.inactiveLaneOperands[&operand] = std::nullopt;
  }
  return success();
}

OpOperand &repairing::getShuffledOperand(Operation *shuffle) {
  // The shuffles of NVVM take the member mask first.
  return shuffle->getOpOperand(isa<gpu::ShuffleOp>(shuffle) ? 0 : 1);
}
