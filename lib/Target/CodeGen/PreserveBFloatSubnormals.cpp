//===- PreserveBFloatSubnormals.cpp - bf16 subnormals on x86 --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `vcvtneps2bf16`, and the bf16 arithmetic of AVX10.2, treat subnormals as zero
// whatever MXCSR says. The back end uses them for every bf16 result if the CPU
// has them. This pass computes those results in f32, and rounds with integers:
//
//   %sum = fadd bfloat %a, %b
//     ->  %bits = bitcast (fadd float (fpext %a), (fpext %b)) to i32
//         %sum = the high half of %bits + 0x7fff + (%bits >> 16 & 1)

#include "GenericPasses.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// Rounds the f32 `value` to the nearest bf16, with ties to even.
static Value *roundSingleToBFloat(IRBuilder<> &builder, Value *value) {
  constexpr unsigned quietBit = 1 << 22;
  Type *type = value->getType();
  Type *bitsType = type->getWithNewType(builder.getInt32Ty());
  Value *bits = builder.CreateBitCast(value, bitsType);
  Value *bias =
      builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1),
                        ConstantInt::get(bitsType, 0x7fff));
  Value *rounded = builder.CreateAdd(bits, bias);
  Value *quieted = builder.CreateOr(bits, quietBit);
  Value *result = builder.CreateSelect(builder.CreateFCmpUNO(value, value),
                                       quieted, rounded);
  result = builder.CreateTrunc(builder.CreateLShr(result, 16),
                               bitsType->getWithNewBitWidth(16));
  return builder.CreateBitCast(result,
                               type->getWithNewType(builder.getBFloatTy()));
}

/// Returns whether `instruction`, whose result has bf16 elements, computes it
/// lane by lane in a way that the back end promotes to f32.
static bool isPromotedElementwise(const Instruction &instruction) {
  if (isa<FPTruncInst>(instruction))
    return instruction.getOperand(0)->getType()->getScalarType()->isFloatTy();
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return isa<BinaryOperator>(instruction);
  Intrinsic::ID id = call->getIntrinsicID();
  return isTriviallyVectorizable(id) && id != Intrinsic::fabs &&
         id != Intrinsic::copysign;
}

/// Returns the result of `instruction` before it is rounded to bf16.
static Value *promoteToSingle(IRBuilder<> &builder, Instruction &instruction) {
  if (isa<FPTruncInst>(instruction))
    return instruction.getOperand(0);
  Type *type = instruction.getType();
  Type *singleType = type->getWithNewType(builder.getFloatTy());
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  SmallVector<Value *, 3> operands;
  for (Value *operand : call ? call->args() : instruction.operands())
    operands.push_back(operand->getType() == type
                           ? builder.CreateFPExt(operand, singleType)
                           : operand);
  if (call)
    return builder.CreateIntrinsic(singleType, call->getIntrinsicID(), operands,
                                   call);
  return builder.CreateBinOpFMF(cast<BinaryOperator>(instruction).getOpcode(),
                                operands[0], operands[1], &instruction);
}

/// Computes `reduction` in f32, and rounds to bf16 after each step.
static Value *expandBFloatReduction(IRBuilder<> &builder,
                                    IntrinsicInst &reduction) {
  Intrinsic::ID id = reduction.getIntrinsicID();
  Value *vector = reduction.getArgOperand(reduction.arg_size() - 1);
  Type *singleType = builder.getFloatTy();
  vector = builder.CreateFPExt(vector,
                               vector->getType()->getWithNewType(singleType));
  // A minimum or maximum is one of the elements, so it needs no rounding.
  if (reduction.arg_size() == 1)
    return roundSingleToBFloat(
        builder, builder.CreateIntrinsic(singleType, id, vector, &reduction));

  Instruction::BinaryOps opcode = id == Intrinsic::vector_reduce_fadd
                                      ? Instruction::FAdd
                                      : Instruction::FMul;
  Value *result = reduction.getArgOperand(0);
  auto *vectorType = cast<FixedVectorType>(vector->getType());
  for (unsigned index : seq(vectorType->getNumElements())) {
    Value *accumulator = builder.CreateFPExt(result, singleType);
    Value *element = builder.CreateExtractElement(vector, index);
    result = roundSingleToBFloat(
        builder, builder.CreateBinOp(opcode, accumulator, element));
  }
  return result;
}

static bool isFloatReduction(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call &&
         is_contained(
             {Intrinsic::vector_reduce_fadd, Intrinsic::vector_reduce_fmul,
              Intrinsic::vector_reduce_fmax, Intrinsic::vector_reduce_fmin,
              Intrinsic::vector_reduce_fmaximum,
              Intrinsic::vector_reduce_fminimum},
             call->getIntrinsicID());
}

// WORKAROUND(x86-bf16-flushes-subnormals, unreported): The x86 back end rounds
// to bf16 with `vcvtneps2bf16`, which flushes subnormals.
bool mlir::gpusafe::PreserveBFloatSubnormalsPass::rewrite(
    Instruction &instruction) {
  if (!instruction.getType()->getScalarType()->isBFloatTy())
    return false;
  bool isReduction = isFloatReduction(instruction);
  if (!isReduction && !isPromotedElementwise(instruction))
    return false;
  const Function &function = *instruction.getFunction();
  if (function.getDenormalMode(APFloat::BFloat()).outputsAreZero())
    return false;
  if (!hasSubtargetFeature(machine, function, "+avx512bf16") &&
      !hasSubtargetFeature(machine, function, "+avxneconvert"))
    return false;

  IRBuilder<> builder(&instruction);
  replaceAndErase(
      instruction,
      isReduction
          ? expandBFloatReduction(builder, cast<IntrinsicInst>(instruction))
          : roundSingleToBFloat(builder,
                                promoteToSingle(builder, instruction)));
  return true;
}
