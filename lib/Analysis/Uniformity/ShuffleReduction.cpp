//===- ShuffleReduction.cpp - Steps of a reduction by shuffles ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/PTX/Syntax.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether `text` is one commutative instruction, `op $0, $1, $2`.
static bool isCommutativePTX(StringRef text) {
  llvm::BumpPtrAllocator allocator;
  const ptx::Instruction *instruction =
      ptx::parseSingleInstruction(text, allocator);
  return instruction && instruction->operands.size() == 3 &&
         llvm::is_contained({"add", "max", "min", "mul"},
                            instruction->opcode) &&
         llvm::all_of(instruction->operands,
                      [](const ptx::Operand &operand) {
                        return operand.kind == ptx::Operand::AssemblyOperand;
                      }) &&
         instruction->operands[1].value == 1 &&
         instruction->operands[2].value == 2;
}

/// Several commutative LLVM ops, and all intrinsic calls, lack the trait.
static bool isCommutativeBinaryOp(Operation *op) {
  if (op->getNumOperands() != 2)
    return false;
  if (op->hasTrait<OpTrait::IsCommutative>() ||
      isa<LLVM::FAddOp, LLVM::FMulOp, LLVM::AndOp, LLVM::OrOp, LLVM::XOrOp>(op))
    return true;
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return isCommutativePTX(assembly.getAsmString());
  StringRef name = getInstructionName(op);
  return name.starts_with("llvm.") &&
         (name.contains("max") || name.contains("min"));
}

std::optional<ShuffleReductionStep> gpusafe::matchShuffleReductionStep(
    Value result, function_ref<Value(Operation *)> getShuffleInput) {
  Operation *op = result.getDefiningOp();
  if (!op || op->getNumResults() != 1 || op->getNumOperands() < 2 ||
      op->getNumOperands() > 3)
    return std::nullopt;
  // This skips the condition of a select.
  OperandRange operands = op->getOperands().take_back(2);
  for (unsigned remoteIndex : {0, 1}) {
    Value remote = operands[remoteIndex], local = operands[1 - remoteIndex];
    auto shuffleResult = dyn_cast<OpResult>(stripBitcasts(remote));
    // A shuffle may return a struct of its value and a predicate.
    if (auto field =
            stripBitcasts(remote).getDefiningOp<LLVM::ExtractValueOp>();
        field && field.getPosition().front() == 0)
      shuffleResult = dyn_cast<OpResult>(field.getContainer());
    if (!shuffleResult || shuffleResult.getResultNumber() != 0)
      continue;
    Operation *shuffle = shuffleResult.getOwner();
    Value shuffledValue = getShuffleInput(shuffle);
    if (!shuffledValue)
      continue;
    Value input = stripBitcasts(shuffledValue);
    if (input != stripBitcasts(local))
      continue;

    ShuffleReductionStep step = {shuffle, input, local, remote, result, {}};
    std::optional<CombiningStep> combining = CombiningStep::match(result);
    if (combining && !combining->isSubtraction)
      step.combiner = combining->combiner;
    else if (!isCommutativeBinaryOp(op))
      return std::nullopt;
    return step;
  }
  return std::nullopt;
}

/// Returns the result of the only user of `value`, or null if `value` has
/// several uses or the user has several results.
static Value getSingleUserResult(Value value) {
  if (!value.hasOneUse() || value.user_begin()->getNumResults() != 1)
    return nullptr;
  return value.user_begin()->getResult(0);
}

/// Returns the operator if `remote` and `input` are both leaves of one
/// expression tree of that operator.
static std::optional<Combiner> matchReassociatedStep(Value remote,
                                                     Value input) {
  constexpr unsigned maxTerms = 16;
  std::optional<Combiner> combiner;
  auto matchTreeNode = [&](Value value) -> std::optional<CombiningStep> {
    std::optional<CombiningStep> node = CombiningStep::match(value);
    if (!node || node->isSubtraction ||
        (combiner && node->combiner.kind != combiner->kind))
      return std::nullopt;
    return node;
  };

  Value root = remote;
  while (Value parent = getSingleUserResult(root)) {
    std::optional<CombiningStep> node = matchTreeNode(parent);
    if (!node)
      break;
    root = parent;
    combiner = node->combiner;
  }
  if (!combiner)
    return std::nullopt;

  SmallVector<Value> terms = {root};
  for (size_t i = 0; i < terms.size() && i < maxTerms; ++i) {
    if (terms[i] == input)
      return combiner;
    if (std::optional<CombiningStep> node = matchTreeNode(terms[i]))
      terms.append({node->lhs, node->rhs});
  }
  return std::nullopt;
}

std::optional<ShuffleReductionStep>
gpusafe::findShuffleReductionStep(Operation *shuffle, Value shuffledValue) {
  assert(shuffledValue && shuffle->getNumResults() && "expected a shuffle");
  SmallVector<Operation *, 2> ops;
  Value remote = shuffle->getResult(0);
  while (Value bitcast = getSingleUserResult(remote)) {
    if (stripBitcasts(bitcast) != shuffle->getResult(0))
      break;
    ops.push_back(bitcast.getDefiningOp());
    remote = bitcast;
  }

  auto getShuffleInput = [&](Operation *op) {
    return op == shuffle ? shuffledValue : Value();
  };
  for (Operation *user : remote.getUsers()) {
    if (user->getNumResults() != 1)
      continue;
    std::optional<ShuffleReductionStep> step =
        matchShuffleReductionStep(user->getResult(0), getShuffleInput);
    if (!step || !step->combiner || step->localOperand != step->input)
      continue;
    // A minimum or maximum may be a compare and a select.
    if (user->getNumOperands() == 3)
      ops.push_back(user->getOperand(0).getDefiningOp());
    ops.push_back(user);
    if (!llvm::all_of(remote.getUsers(), [&](Operation *other) {
          return llvm::is_contained(ops, other);
        }))
      return std::nullopt;
    step->ops = std::move(ops);
    return step;
  }

  Value input = stripBitcasts(shuffledValue);
  std::optional<Combiner> combiner = matchReassociatedStep(remote, input);
  if (!combiner)
    return std::nullopt;
  return ShuffleReductionStep{shuffle, input, input, remote, remote, combiner};
}

gpu::ShuffleMode gpusafe::getShuffleMode(Operation *shuffle,
                                         const LaneOpInfo &info) {
  assert(info.kind == LaneOpKind::Shuffle && "expected a shuffle");
  if (auto gpuShuffle = dyn_cast<gpu::ShuffleOp>(shuffle))
    return gpuShuffle.getMode();
  if (info.variant == Butterfly)
    return gpu::ShuffleMode::XOR;
  if (info.variant != Relative)
    return gpu::ShuffleMode::IDX;
  auto nvvmShuffle = dyn_cast<NVVM::ShflOp>(shuffle);
  bool isUp = nvvmShuffle ? nvvmShuffle.getKind() == NVVM::ShflKind::up
                          : getInstructionName(shuffle).contains(".up");
  return isUp ? gpu::ShuffleMode::UP : gpu::ShuffleMode::DOWN;
}
