//===- Uniformity.cpp - Avoids wrong uses of LLVM's uniformity ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM removes cross-lane operations on values that it takes for uniform, and
// combines the atomics of a wave on a uniform address. These passes hide what
// misleads it:
//
//   %mask = shl i32 %divergent, 6
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 %mask)
//   %masked = and i32 %workitem_id_x, %opaque

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/ADT/Any.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Returns the index of the mask if `instruction` is `workitem.id.x & mask`,
/// with a variable mask that clears the lane's index in a wave of 32.
///
/// WORKAROUND(amdgpu-masked-workitem-id, unreported): Such a value is taken for
/// uniform even if the mask is divergent.
static std::optional<unsigned> findWaveMask(const Instruction &instruction) {
  if (instruction.getOpcode() != Instruction::And ||
      !instruction.getFunction()->hasMetadata("reqd_work_group_size"))
    return std::nullopt;
  for (unsigned index : {0, 1}) {
    llvm::Value *id = instruction.getOperand(1 - index);
    llvm::Value *mask = instruction.getOperand(index);
    // Unoptimised IR converts the ID to `index` and back.
    while (isa<ZExtInst, SExtInst, TruncInst>(id))
      id = cast<CastInst>(id)->getOperand(0);
    if (match(id, m_Intrinsic<Intrinsic::amdgcn_workitem_id_x>()) &&
        !isa<Constant>(mask) &&
        computeKnownBits(mask, instruction.getDataLayout())
                .countMinTrailingZeros() >= 5)
      return index;
  }
  return std::nullopt;
}

/// Returns the index of the ballot if `instruction` compares one with zero, for
/// a ballot in another block.
///
/// WORKAROUND(amdgpu-ballot-leaves-loop, llvm/llvm-project#220009): The
/// replacement of such a comparison is taken for uniform even after a loop that
/// lanes leave in different iterations.
static std::optional<unsigned>
findNestedBallot(const Instruction &instruction) {
  auto *comparison = dyn_cast<ICmpInst>(&instruction);
  if (!comparison || comparison->getPredicate() != ICmpInst::ICMP_EQ)
    return std::nullopt;
  auto isBallot = [](const llvm::Value *value) {
    return match(value, m_Intrinsic<Intrinsic::amdgcn_ballot>());
  };
  unsigned index = isBallot(comparison->getOperand(1));
  auto *ballot = dyn_cast<Instruction>(comparison->getOperand(index));
  if (ballot && isBallot(ballot) &&
      any_of(comparison->users(), [&](const User *user) {
        return isBallot(user) &&
               cast<Instruction>(user)->getParent() != ballot->getParent();
      }))
    return index;
  return std::nullopt;
}

/// Returns the index of the operand that makes LLVM take `instruction` for
/// uniform where it is not.
static std::optional<unsigned>
findFalselyUniformOperand(const Instruction &instruction) {
  if (std::optional<unsigned> index = findWaveMask(instruction))
    return index;
  return findNestedBallot(instruction);
}

bool ProtectUniformityPass::rewrite(Instruction &instruction) {
  std::optional<unsigned> index = findFalselyUniformOperand(instruction);
  if (index)
    hideOperand(instruction.getOperandUse(*index));
  return index.has_value();
}

static bool isFloatAtomicSum(const Instruction &instruction) {
  auto *atomic = dyn_cast<AtomicRMWInst>(&instruction);
  return atomic &&
         (atomic->getOperation() == AtomicRMWInst::FAdd ||
          atomic->getOperation() == AtomicRMWInst::FSub) &&
         (atomic->getType()->isFloatTy() || atomic->getType()->isDoubleTy());
}

// WORKAROUND(amdgpu-atomic-sum-reassociated, llvm/llvm-project#223608): The
// float addends of a wave are summed before one atomic adds them to a uniform
// address, which can give a value that no order of the atomics gives.
bool ProtectFloatAtomicsPass::rewrite(Function &function,
                                      FunctionAnalysisManager &analyses) {
  SmallVector<Use *> addresses;
  for (Instruction &atomic : instructions(function)) {
    if (!isFloatAtomicSum(atomic))
      continue;
    Use &address =
        atomic.getOperandUse(AtomicRMWInst::getPointerOperandIndex());
    if (!analyses.getResult<UniformityInfoAnalysis>(function).isDivergentUse(
            address))
      addresses.push_back(&address);
  }
  for (Use *address : addresses) {
    // A count of no lanes is zero, and divergent.
    IRBuilder<> builder(cast<Instruction>(address->getUser()));
    llvm::Value *zero = builder.getInt32(0);
    llvm::Value *offset =
        builder.CreateIntrinsic(Intrinsic::amdgcn_mbcnt_lo, {zero, zero});
    address->set(builder.CreatePtrAdd(*address, offset));
  }
  return !addresses.empty();
}

} // namespace mlir::gpusafe::amdgpu

/// The optimiser can form a falsely uniform operand at any point. The back end
/// runs the skipped pass again, once that operand is hidden.
void mlir::gpusafe::amdgpu::registerUniformCombineFilter(
    PassInstrumentationCallbacks &callbacks) {
  callbacks.registerShouldRunOptionalPassCallback([](StringRef passName,
                                                     Any unit) {
    if (passName != "AMDGPUUniformIntrinsicCombinePass")
      return true;
    return none_of(instructions(*any_cast<const Function *>(unit)),
                   [](const Instruction &instruction) {
                     return findFalselyUniformOperand(instruction).has_value();
                   });
  });
}
