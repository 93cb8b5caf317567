//===- LowerSignOperations.cpp - Bit-exact fneg, fabs and copysign --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In LLVM IR these operations change only the sign bit, so InstCombine and the
// back end make them from integer logic. PTX's `neg` and `abs` give an
// unspecified NaN for a NaN, and flush subnormals under `.ftz`. So where the
// bits of the result can be observed, they become integer logic again:
//
//   %negated = fneg float %x      =>  %flipped = xor i32 %bits, 0x80000000
//   store float %negated, ptr %p      %negated = bitcast (mov %flipped)
//
// Arithmetic keeps the original operation, which is a free operand modifier.

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static Intrinsic::ID getCalledIntrinsic(const Value *value) {
  const auto *call = dyn_cast<IntrinsicInst>(value);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

static bool isSignOperation(const Value *value) {
  Intrinsic::ID id = getCalledIntrinsic(value);
  return isa<UnaryOperator>(value) || id == Intrinsic::fabs ||
         id == Intrinsic::copysign;
}

/// Returns whether the result of `value` has the bits of an operand, apart from
/// their sign.
static bool forwardsFloatBits(const Value *value) {
  return isSignOperation(value) ||
         isa<PHINode, SelectInst, FreezeInst, InsertElementInst,
             ExtractElementInst, ShuffleVectorInst>(value);
}

/// Returns whether `value` is an operation for which all NaNs are alike.
static bool isFloatArithmetic(const Value *value) {
  if (isa<BinaryOperator, FCmpInst, CastInst>(value))
    return !isa<BitCastInst>(value);
  const auto *call = dyn_cast<IntrinsicInst>(value);
  if (!call || isSignOperation(call) || !call->doesNotAccessMemory())
    return false;
  StringRef name = call->getCalledFunction()->getName();
  if (name.starts_with("llvm.nvvm."))
    return !name.contains(".move.") && !name.contains(".d2i.hi") &&
           !name.contains(".d2i.lo") && !name.contains(".lohi.");
  return isTriviallyVectorizable(call->getIntrinsicID()) ||
         name.starts_with("llvm.vector.reduce.");
}

namespace {
/// The float values of a function whose bits can be observed.
class ObservedBitsAnalysis {
public:
  explicit ObservedBitsAnalysis(Function &function);

  bool isObserved(const Use &use) const {
    User *user = use.getUser();
    if (getCalledIntrinsic(user) == Intrinsic::copysign &&
        use.getOperandNo() == 1)
      return true;
    return forwardsFloatBits(user) ? observed.contains(user)
                                   : !isFloatArithmetic(user);
  }

private:
  DenseSet<const Value *> observed;
};
} // namespace

ObservedBitsAnalysis::ObservedBitsAnalysis(Function &function) {
  SmallVector<Instruction *> worklist(
      make_pointer_range(instructions(function)));
  while (!worklist.empty()) {
    for (Use &use : worklist.pop_back_val()->operands()) {
      auto *definition = dyn_cast<Instruction>(use.get());
      if (!definition || !use->getType()->isFPOrFPVectorTy() ||
          !isObserved(use))
        continue;
      bool isNew = observed.insert(definition).second;
      if (isNew && forwardsFloatBits(definition))
        worklist.push_back(definition);
    }
  }
}

/// Returns whether `negation` may give any NaN. Its operand is then a NaN of
/// unspecified sign and payload, whose bits cannot be compared with the result.
static bool negatesUnspecifiedNaN(Instruction &negation,
                                  const ObservedBitsAnalysis &analysis) {
  Value *operand = negation.getOperand(0);
  return isFloatArithmetic(operand) && all_of(operand->uses(), [&](Use &use) {
           User *user = use.getUser();
           return user == &negation || !analysis.isObserved(use) ||
                  (isa<SelectInst>(user) &&
                   is_contained(user->operands(), &negation));
         });
}

/// Returns whether the back end may select `neg` or `abs` for a copysign. It
/// does if it can derive the sign, which it tries for each lane of a vector.
static bool mayExpandCopySign(Instruction &copy) {
  Value *sign = copy.getOperand(1);
  return copy.getType()->isVectorTy() || copy.getType()->is16bitFPTy() ||
         forwardsFloatBits(sign) ||
         isa<Constant, FPExtInst, FPTruncInst, UIToFPInst, BitCastInst>(sign);
}

static Value *createSignLogic(Instruction &operation) {
  IRBuilder<> builder(&operation);
  Type *bitsType = nvptx::getBitsType(operation.getType());
  APInt signBit = APInt::getSignMask(bitsType->getScalarSizeInBits());
  Value *bits = builder.CreateBitCast(operation.getOperand(0), bitsType);
  bits = isa<UnaryOperator>(operation) ? builder.CreateXor(bits, signBit)
                                       : builder.CreateAnd(bits, ~signBit);
  if (getCalledIntrinsic(&operation) == Intrinsic::copysign) {
    Value *sign = builder.CreateBitCast(operation.getOperand(1), bitsType);
    bits = builder.CreateOr(bits, builder.CreateAnd(sign, signBit));
  }
  return builder.CreateBitCast(nvptx::createOpaqueCopy(builder, bits),
                               operation.getType());
}

/// Returns whether the back end may take `cast` of integer logic for a sign
/// operation.
static bool isCastOfSignLogic(Instruction &cast) {
  using namespace PatternMatch;
  if (!isa<BitCastInst>(cast) || !cast.getType()->isFPOrFPVectorTy() ||
      !cast.getOperand(0)->getType()->isIntOrIntVectorTy() ||
      cast.getOperand(0)->getType()->getScalarSizeInBits() > 64)
    return false;
  // The back end sees through the lanes of vectors.
  SmallSetVector<Value *, 8> worklist;
  worklist.insert(cast.getOperand(0));
  for (size_t i = 0; i < worklist.size(); ++i) {
    Value *bits = worklist[i];
    const APInt *mask = nullptr;
    if (match(bits, m_c_BitwiseLogic(m_Value(), m_APIntAllowPoison(mask))) &&
        (mask->isSignMask() || mask->isMaxSignedValue()))
      return true;
    if (isa<InsertElementInst, ExtractElementInst, FreezeInst>(bits))
      worklist.insert_range(llvm::cast<User>(bits)->operands());
  }
  return false;
}

// WORKAROUND(nvptx-sign-operations, llvm/llvm-project#219089): fneg, fabs and
// integer logic on a sign bit become neg and abs, which change a NaN's bits.
bool nvptx::LowerSignOperationsPass::rewrite(Function &function) {
  SmallVector<Instruction *> candidates;
  for (BasicBlock *block : depth_first(&function))
    for (Instruction &instruction : *block)
      if ((isSignOperation(&instruction) || isCastOfSignLogic(instruction)) &&
          instruction.getType()->getScalarSizeInBits() <= 64)
        candidates.push_back(&instruction);
  if (candidates.empty())
    return false;

  // Decide everything first, as the analysis does not follow the changes.
  ObservedBitsAnalysis analysis(function);
  bool flushes = flushesSubnormals(function);
  SmallVector<std::pair<Instruction *, SmallVector<Use *>>> rewrites;
  for (Instruction *candidate : candidates) {
    Type *type = candidate->getType()->getScalarType();
    // Arithmetic on 16 bits must not see a flushed operand either.
    bool rewritesAllUses = flushes && type->is16bitFPTy();
    bool mayFlush = flushes && !type->isDoubleTy() &&
                    !isFloatArithmetic(candidate->getOperand(0));
    bool hasNoNaNs = isa<FPMathOperator>(candidate) && candidate->hasNoNaNs();
    if (getCalledIntrinsic(candidate) == Intrinsic::copysign &&
        !mayExpandCopySign(*candidate))
      continue;
    if (!rewritesAllUses && !mayFlush &&
        (hasNoNaNs || (isa<UnaryOperator>(candidate) &&
                       negatesUnspecifiedNaN(*candidate, analysis))))
      continue;
    SmallVector<Use *> uses;
    for (Use &use : candidate->uses())
      if (rewritesAllUses || analysis.isObserved(use))
        uses.push_back(&use);
    if (!uses.empty())
      rewrites.emplace_back(candidate, std::move(uses));
  }

  // In this order, an operand is rewritten before the operation that uses it.
  for (auto &[candidate, uses] : rewrites) {
    IRBuilder<> builder(candidate);
    Value *replacement =
        isSignOperation(candidate)
            ? createSignLogic(*candidate)
            : builder.CreateBitCast(
                  createOpaqueCopy(builder, candidate->getOperand(0)),
                  candidate->getType());
    for (Use *use : uses)
      use->set(replacement);
  }
  for (Instruction *candidate : make_first_range(reverse(rewrites)))
    if (candidate->use_empty())
      candidate->eraseFromParent();
  return !rewrites.empty();
}
