//===- ExpandOperations.cpp - Operations without an exact instruction -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applies the integer and the float expansions until none is left. An expansion
// may use any operation and any integer width: its result is expanded in turn,
// and LegalizeIntegers runs later.
//
//   %r = srem i32 %a, %b    becomes    %r = sub(%a, mul(sdiv(%a, %b), %b))

#include "Pointers.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numExpandedOperations, "spirv",
                  "Number of operations expanded");

static unsigned getElementCount(Type *type) {
  auto *vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

/// Expands a bitcast from or to a vector that will be scalarized, or that holds
/// booleans, through one integer.
static Value *expandBitCast(IRBuilderBase &builder, BitCastInst &cast) {
  auto isExpanded = [&](Type *type) {
    return type->isVectorTy() && (type->isIntOrIntVectorTy(1) ||
                                  !isLegalType(type, cast.getDataLayout()));
  };
  auto isIllegalScalar = [&](Type *type) {
    return type->isIntegerTy() && !isLegalType(type, cast.getDataLayout());
  };
  Type *from = cast.getSrcTy(), *to = cast.getDestTy();
  if (!isExpanded(from) && !isExpanded(to) &&
      !(from->isVectorTy() && isIllegalScalar(to)) &&
      !(to->isVectorTy() && isIllegalScalar(from)))
    return nullptr;
  Type *bitsType = builder.getIntNTy(from->getPrimitiveSizeInBits());
  Value *bits = Constant::getNullValue(bitsType);
  unsigned width = from->getScalarSizeInBits();
  for (unsigned index : seq(getElementCount(from))) {
    Value *element = extractElement(builder, cast.getOperand(0), index);
    element = builder.CreateBitCast(element, builder.getIntNTy(width));
    element = builder.CreateZExt(element, bitsType);
    bits = builder.CreateOr(builder.CreateShl(element, uint64_t(index) * width),
                            bits);
  }
  Value *result = PoisonValue::get(to);
  width = to->getScalarSizeInBits();
  for (unsigned index : seq(getElementCount(to))) {
    Value *element = builder.CreateLShr(bits, uint64_t(index) * width);
    element = builder.CreateTrunc(element, builder.getIntNTy(width));
    element = builder.CreateBitCast(element, to->getScalarType());
    result = insertElement(builder, result, element, index);
  }
  return result;
}

/// Reduces in the order of the elements, which every reduction allows.
static Value *expandReduction(IRBuilderBase &builder, IntrinsicInst &call) {
  Value *vector = call.getArgOperand(call.arg_size() - 1);
  Value *result = call.arg_size() == 2 ? call.getArgOperand(0) : nullptr;
  unsigned opcode = getArithmeticReductionInstruction(call.getIntrinsicID());
  for (unsigned index : seq(getElementCount(vector->getType()))) {
    Value *element = extractElement(builder, vector, index);
    if (!result)
      result = element;
    else if (Instruction::isBinaryOp(opcode))
      result =
          builder.CreateBinOp(Instruction::BinaryOps(opcode), result, element);
    else
      result = builder.CreateBinaryIntrinsic(
          getMinMaxReductionIntrinsicOp(call.getIntrinsicID()), result,
          element);
  }
  return result;
}

/// Returns the workgroup size that `call` asks for, if it is known. In SPIR-V
/// that built-in must be a constant, and the back end makes it a variable.
static Value *expandWorkgroupSize(IRBuilderBase &builder, IntrinsicInst &call) {
  SmallVector<StringRef> sizes;
  SplitString(
      call.getFunction()->getFnAttribute("hlsl.numthreads").getValueAsString(),
      sizes, ", ");
  Value *result = nullptr;
  for (auto [axis, text] : enumerate(sizes)) {
    unsigned number;
    if (!to_integer(text, number, 10))
      return nullptr;
    Value *size = ConstantInt::get(call.getType(), number);
    Value *isAxis =
        builder.CreateICmpEQ(call.getArgOperand(0), builder.getInt32(axis));
    result = result ? builder.CreateSelect(isAxis, size, result) : size;
  }
  return result;
}

static Value *expandOperation(IRBuilderBase &builder,
                              Instruction &instruction) {
  if (auto *cast = dyn_cast<BitCastInst>(&instruction))
    return expandBitCast(builder, *cast);
  if (isa<ExtractElementInst, InsertElementInst>(instruction)) {
    Use &index = instruction.getOperandUse(instruction.getNumOperands() - 1);
    index.set(builder.CreateZExtOrTrunc(index, builder.getInt32Ty()));
    return nullptr;
  }
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    if (call->getCalledFunction()->getName().starts_with("llvm.vector.reduce."))
      return expandReduction(builder, *call);
    if (call->getIntrinsicID() == Intrinsic::spv_workgroup_size)
      return expandWorkgroupSize(builder, *call);
    if (is_contained({Intrinsic::spv_wave_get_lane_count,
                      Intrinsic::spv_subgroup_max_size},
                     call->getIntrinsicID()))
      return builder.CreateIntrinsic(Intrinsic::spv_subgroup_size, {});
  }
  if (Value *result = expandIntegerOperation(builder, instruction))
    return result;
  return expandFloatOperation(builder, instruction);
}

static void expandOperations(Function &function) {
  SmallVector<Instruction *> worklist(
      make_pointer_range(instructions(function)));
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      function.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter(
          [&](Instruction *created) { worklist.push_back(created); }));
  while (!worklist.empty()) {
    Instruction *instruction = worklist.pop_back_val();
    if (isa<PHINode>(instruction))
      continue;
    builder.SetInsertPoint(instruction);
    builder.setFastMathFlags(isa<FPMathOperator>(instruction)
                                 ? instruction->getFastMathFlags()
                                 : FastMathFlags());
    if (Value *result = expandOperation(builder, *instruction)) {
      ++numExpandedOperations;
      GPUSAFE_DEBUG("spirv") << "expanded" << *instruction;
      mlir::gpusafe::replaceAndErase(*instruction, result);
    }
  }
}

void ExpandOperationsPass::rewrite(Module &module) {
  // The functions that an expansion appends to the module are visited too.
  for (Function &function : module)
    expandOperations(function);
}
