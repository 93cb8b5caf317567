//===- AddRecurrences.cpp - Integers with a constant step -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A small scalar evolution: finds the integers that are affine in the iteration
// number. For an i32 induction variable %i with step 1:
//
//   %a = arith.muli %i, %c3                   // step 3
//   %b = arith.addi %a, %n                    // step 3
//   %c = arith.index_cast %b : i32 to index   // step 3, if %b does not wrap

#include "GpuSafe/Analysis/ControlFlow/Induction.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LoopLegality.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

static AddRecurrence getAddRecurrenceWithStep(Value step) {
  if (std::optional<APInt> constant = getIntConstant(step))
    return {.constantStep = uint64_t(constant->getSExtValue())};
  return {.dynamicStep = step};
}

void vectorization::collectInductions(VectorizationPlan &plan,
                                      bool acrossThreads) {
  scf::ForOp loop = plan.loop;
  plan.varyingValues.insert(loop.getInductionVar());
  plan.addRecurrences[loop.getInductionVar()] =
      acrossThreads ? AddRecurrence{.constantStep = 1}
                    : getAddRecurrenceWithStep(loop.getStep());
  for (auto [phi, start] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getInitArgs())) {
    if (loop.getTiedLoopYieldedValue(phi)->get() == phi) {
      phi.replaceAllUsesWith(start);
      continue;
    }
    plan.varyingValues.insert(phi);
    std::optional<InductionDescriptor> induction = matchInduction(phi);
    if (!induction || !isMachineInteger(phi.getType()))
      continue;
    if (getIntConstant(induction->step) ||
        loop.isDefinedOutsideOfLoop(induction->step))
      plan.addRecurrences[phi] = getAddRecurrenceWithStep(induction->step);
  }
}

/// Returns whether `extension` extends the loop's induction variable, and the
/// loop's bounds prove that it does not wrap for that signedness.
static bool isExactExtension(const VectorizationPlan &plan,
                             const ScalarOp &extension) {
  scf::ForOp loop = plan.loop;
  Value source = extension.operands[0];
  if (source != loop.getInductionVar() ||
      int64_t(plan.addRecurrences.at(source).constantStep) <= 0)
    return false;
  if (extension.opcode == Opcode::CastSigned)
    return !loop.getUnsignedCmp();
  std::optional<APInt> lowerBound = getIntConstant(loop.getLowerBound());
  return loop.getUnsignedCmp() || (lowerBound && lowerBound->isNonNegative());
}

std::optional<AddRecurrence>
vectorization::deriveAddRecurrence(const VectorizationPlan &plan, Value value) {
  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.operands.empty() || !isMachineInteger(value.getType()))
    return std::nullopt;
  AddRecurrence result;
  SmallVector<uint64_t, 2> steps;
  for (Value operand : scalarOp.operands) {
    if (!plan.isInvariant(operand) && !plan.addRecurrences.contains(operand))
      return std::nullopt;
    // An invariant has step 0.
    AddRecurrence input = plan.addRecurrences.lookup(operand);
    if (input.dynamicStep || !isMachineInteger(operand.getType()))
      return std::nullopt;
    steps.push_back(input.constantStep);
    result.needsWrapCheck |= input.needsWrapCheck;
  }

  switch (scalarOp.opcode) {
  case Opcode::Add:
    result.constantStep = steps[0] + steps[1];
    return result;
  case Opcode::Sub:
    result.constantStep = steps[0] - steps[1];
    return result;
  case Opcode::Mul:
    for (unsigned i : {0, 1}) {
      if (std::optional<APInt> factor = getIntConstant(scalarOp.operands[i])) {
        result.constantStep = steps[1 - i] * factor->getZExtValue();
        return result;
      }
    }
    return std::nullopt;
  case Opcode::CastSigned:
  case Opcode::CastUnsigned: {
    unsigned sourceWidth = plan.getBitWidth(scalarOp.operands[0].getType());
    result.constantStep = llvm::SignExtend64(steps[0], sourceWidth);
    if (plan.getBitWidth(value.getType()) <= sourceWidth ||
        isExactExtension(plan, scalarOp))
      return result;
    // The wrap check computes in 64 bits, which is exact up to 32-bit sources.
    if (sourceWidth > 32)
      return std::nullopt;
    result.needsWrapCheck = true;
    return result;
  }
  default:
    return std::nullopt;
  }
}

void vectorization::collectWrapCheckedExtensions(VectorizationPlan &plan) {
  DenseSet<Value> addressValues;
  for (const MemoryAccess &access : plan.accesses)
    addressValues.insert_range(access.indices);
  for (Operation *op : llvm::reverse(plan.hoistedOps)) {
    Value result = op->getResult(0);
    if (!addressValues.contains(result) ||
        !plan.addRecurrences.lookup(result).needsWrapCheck)
      continue;
    addressValues.insert_range(op->getOperands());
    if (plan.getBitWidth(result.getType()) >
        plan.getBitWidth(op->getOperand(0).getType()))
      plan.wrapCheckedExtensions.push_back(op);
  }
}
