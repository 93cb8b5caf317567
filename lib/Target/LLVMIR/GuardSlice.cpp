//===- GuardSlice.cpp - The backward slices of guards in LLVM IR ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GuardSlice.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// The maximum size of the backward slice of one root.
static constexpr unsigned maxInstructionsPerRoot = 24;

static bool hasNumericType(const Value *value) {
  Type *type = value->getType();
  return (type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy()) &&
         !type->isScalableTy();
}

static Intrinsic::ID getIntrinsicIdOrNone(const Value *value) {
  const auto *call = dyn_cast<IntrinsicInst>(value);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

static User::op_range getDataOperands(Instruction *instruction) {
  auto *call = dyn_cast<CallInst>(instruction);
  return call ? call->args() : instruction->operands();
}

/// Returns whether `instruction` is a speculatable operation on integers or
/// floats that a fold can match.
static bool isSliceableInstruction(Instruction *instruction) {
  bool isSupportedKind =
      isa<BinaryOperator, CastInst, CmpInst, InsertElementInst, SelectInst,
          ShuffleVectorInst, UnaryOperator>(instruction) ||
      is_contained({Intrinsic::copysign, Intrinsic::fabs, Intrinsic::fma,
                    Intrinsic::fmuladd, Intrinsic::is_fpclass,
                    Intrinsic::minimum, Intrinsic::minimumnum,
                    Intrinsic::minnum, Intrinsic::smax, Intrinsic::smin,
                    Intrinsic::umax, Intrinsic::umin},
                   getIntrinsicIdOrNone(instruction));
  return isSupportedKind && !instruction->isIntDivRem() &&
         hasNumericType(instruction) &&
         all_of(getDataOperands(instruction), hasNumericType);
}

static bool isVariableShift(const Instruction *instruction) {
  return instruction->isShift() && !isa<Constant>(instruction->getOperand(1));
}

static bool isFloatProduct(const Instruction *instruction) {
  return instruction->getOpcode() == Instruction::FMul ||
         is_contained({Intrinsic::fma, Intrinsic::fmuladd},
                      getIntrinsicIdOrNone(instruction));
}

/// Returns whether `instruction` may be the last one of a foldable pattern.
static bool mayBeGuardRoot(Instruction &instruction) {
  // A fold may merge a select into the `and` or the product that uses it.
  if (instruction.getOpcode() == Instruction::And ||
      isFloatProduct(&instruction))
    return any_of(instruction.operands(), [&](Value *operand) {
      auto *select = dyn_cast<SelectInst>(operand);
      return select && select->getParent() == instruction.getParent();
    });
  return isa<SelectInst>(instruction) || isVariableShift(&instruction);
}

/// Adds the backward slice of `root` to `sliceInstructions`, if it has both a
/// guard and a shift or a product.
static void addBackwardSlice(Instruction &root,
                             DenseSet<Instruction *> &sliceInstructions) {
  SmallSetVector<Instruction *, maxInstructionsPerRoot> backwardSlice;
  backwardSlice.insert(&root);
  for (size_t i = 0; i < backwardSlice.size(); ++i)
    for (Value *operand : getDataOperands(backwardSlice[i]))
      if (auto *definition = dyn_cast<Instruction>(operand);
          definition && backwardSlice.size() < maxInstructionsPerRoot &&
          isSliceableInstruction(definition))
        backwardSlice.insert(definition);
  bool hasGuard = any_of(backwardSlice, IsaPred<SelectInst, MinMaxIntrinsic>);
  bool isInteger = root.getType()->isIntOrIntVectorTy();
  if (hasGuard &&
      any_of(backwardSlice, isInteger ? isVariableShift : isFloatProduct))
    sliceInstructions.insert_range(backwardSlice);
}

static bool isLiteralConstant(const Value *value) {
  const auto *constant = dyn_cast<Constant>(value);
  return constant && !isa<ConstantExpr>(constant) &&
         !constant->containsConstantExpression();
}

mlir::gpusafe::GuardSlice::GuardSlice(Function &function, Module &sliceModule) {
  ReversePostOrderTraversal<Function *> blocks(&function);
  DenseSet<Instruction *> sliceInstructions;
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block)
      if (mayBeGuardRoot(instruction) && isSliceableInstruction(&instruction))
        addBackwardSlice(instruction, sliceInstructions);
  if (sliceInstructions.empty())
    return;

  SmallVector<Instruction *> ordered;
  SetVector<llvm::Value *> inputs;
  for (BasicBlock *block : blocks) {
    for (Instruction &instruction : *block) {
      if (!sliceInstructions.contains(&instruction))
        continue;
      ordered.push_back(&instruction);
      for (llvm::Value *operand : getDataOperands(&instruction))
        if (!isLiteralConstant(operand) &&
            !sliceInstructions.contains(dyn_cast<Instruction>(operand)))
          inputs.insert(operand);
    }
  }
  arguments.assign(inputs.begin(), inputs.end());

  IRBuilder<> builder(function.getContext());
  auto types = map_to_vector(
      arguments, [](llvm::Value *argument) { return argument->getType(); });
  sliceFunction = Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), types, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, "slice", sliceModule);
  for (StringRef mode : {"denormal-fp-math", "denormal-fp-math-f32"})
    if (function.hasFnAttribute(mode))
      sliceFunction->addFnAttr(function.getFnAttribute(mode));
  builder.SetInsertPoint(
      BasicBlock::Create(function.getContext(), "", sliceFunction));

  DenseMap<llvm::Value *, llvm::Value *> valueMap;
  for (auto [argument, parameter] : zip(arguments, sliceFunction->args()))
    valueMap[argument] = &parameter;
  for (Instruction *original : ordered) {
    Instruction *clone = builder.Insert(original->clone());
    clone->dropUnknownNonDebugMetadata();
    clone->setDebugLoc({});
    for (Use &operand : getDataOperands(clone))
      operand.set(valueMap.lookup_or(operand.get(), operand.get()));
    if (auto *call = dyn_cast<CallInst>(clone))
      call->setCalledFunction(sliceModule.getOrInsertFunction(
          call->getCalledFunction()->getName(), call->getFunctionType()));
    valueMap[original] = clone;
    originals.emplace_back(original, any_of(original->users(), [&](User *user) {
                             return !sliceInstructions.contains(
                                 cast<Instruction>(user));
                           }));
  }
  builder.CreateRetVoid();
}

void mlir::gpusafe::GuardSlice::print(raw_ostream &stream) const {
  stream << "slice of " << originals.size() << " instructions with "
         << arguments.size() << " arguments";
}
