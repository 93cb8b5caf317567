//===- ScalarizePackedVectors.cpp - Vectors of i4, i24 or i48 -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// No GPU has registers for a vector whose elements are narrower than a byte, or
// have a width that is no power of two. This pass computes one element at a
// time, and accesses memory through integers:
//
//   store <2 x i24> %v, ptr %p
//     ->  store i48 (zext(%v[0]) | zext(%v[1]) << 24), ptr %p
//
// Only moves of elements remain. Vectors of i1 are the results of comparisons,
// which back ends handle, so only their accesses and bitcasts are rewritten.

#include "GenericPasses.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

static bool isPacked(const Value *value) {
  return mlir::gpusafe::isPackedVector(value->getType());
}

static bool isPackedAndNotBoolean(const Value *value) {
  return isPacked(value) && value->getType()->getScalarSizeInBits() > 1;
}

static Value *getElement(IRBuilder<> &builder, Value *vector, unsigned index) {
  if (Value *element = findScalarElement(vector, index))
    return element;
  return builder.CreateExtractElement(vector, index);
}

/// Returns the bits of `vector` as an integer of `bitsType`.
static Value *packElements(IRBuilder<> &builder, Value *vector,
                           Type *bitsType) {
  auto *type = cast<FixedVectorType>(vector->getType());
  Value *bits = Constant::getNullValue(bitsType);
  for (unsigned index : seq(type->getNumElements())) {
    // A poison element must not spread to the others.
    Value *element = builder.CreateFreeze(getElement(builder, vector, index));
    element = builder.CreateZExt(element, bitsType);
    element = builder.CreateShl(element,
                                uint64_t(index) * type->getScalarSizeInBits());
    bits = builder.CreateOr(element, bits);
  }
  return bits;
}

static Value *unpackElements(IRBuilder<> &builder, Value *bits, Type *type) {
  Value *vector = PoisonValue::get(type);
  for (unsigned index : seq(cast<FixedVectorType>(type)->getNumElements())) {
    Value *element =
        builder.CreateLShr(bits, uint64_t(index) * type->getScalarSizeInBits());
    element = builder.CreateTrunc(element, type->getScalarType());
    vector = builder.CreateInsertElement(vector, element, index);
  }
  return vector;
}

static Type *getStoredBitsType(const Instruction &access) {
  return IntegerType::get(
      access.getContext(),
      access.getDataLayout().getTypeStoreSizeInBits(getLoadStoreType(&access)));
}

static Value *scalarizeLoad(LoadInst &load) {
  IRBuilder<> builder(&load);
  Instruction *bits = builder.Insert(load.clone());
  bits->mutateType(getStoredBitsType(load));
  // A `!range` has the element type of the vector.
  bits->dropPoisonGeneratingMetadata();
  return unpackElements(builder, bits, load.getType());
}

static Value *scalarizeBitCast(BitCastInst &bitCast) {
  IRBuilder<> builder(&bitCast);
  Type *bitsType =
      builder.getIntNTy(bitCast.getType()->getPrimitiveSizeInBits());
  Value *source = bitCast.getOperand(0);
  Value *bits = isPacked(source) ? packElements(builder, source, bitsType)
                                 : builder.CreateBitCast(source, bitsType);
  if (isPacked(&bitCast))
    return unpackElements(builder, bits, bitCast.getType());
  return builder.CreateBitCast(bits, bitCast.getType());
}

// WORKAROUND(constant-bitcast-element-ratio, unreported): The constant folder
// assumes that one element width of a bitcast between vectors divides the
// other. InstCombine makes such a bitcast from two through an integer.
bool mlir::gpusafe::ExpandIrregularBitCastsPass::rewrite(
    Instruction &instruction) {
  auto isIrregular = [](const llvm::Value *value) {
    return isPacked(value) &&
           !isPowerOf2_32(value->getType()->getScalarSizeInBits());
  };
  auto *bitCast = dyn_cast<BitCastInst>(&instruction);
  if (!bitCast ||
      (!isIrregular(bitCast) && !isIrregular(bitCast->getOperand(0))))
    return false;
  // The optimizer cannot look through the annotation, which emits no code.
  IRBuilder<> builder(bitCast);
  llvm::Type *bitsType =
      builder.getIntNTy(bitCast->getType()->getPrimitiveSizeInBits());
  llvm::Value *bits = builder.CreateBitCast(bitCast->getOperand(0), bitsType);
  llvm::Value *noText = ConstantPointerNull::get(builder.getPtrTy());
  bits = builder.CreateIntrinsic(bitsType, Intrinsic::annotation,
                                 {bits, noText, noText, builder.getInt32(0)});
  replaceAndErase(*bitCast, builder.CreateBitCast(bits, bitCast->getType()));
  return true;
}

static bool isElementwise(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return isa<WithOverflowInst>(call) ||
           (call->getType()->isVectorTy() &&
            isTriviallyVectorizable(call->getIntrinsicID()));
  return isa<BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst>(
      instruction);
}

/// Returns the counterpart of the elementwise `instruction` for one element.
static Value *createScalarCopy(IRBuilder<> &builder, Instruction &instruction,
                               unsigned index) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  SmallVector<Value *, 3> operands;
  for (Value *operand : call ? call->args() : instruction.operands())
    operands.push_back(operand->getType()->isVectorTy()
                           ? getElement(builder, operand, index)
                           : operand);
  Type *type = instruction.getType()->getScalarType();
  if (isa<WithOverflowInst>(instruction))
    type = StructType::get(operands[0]->getType(), builder.getInt1Ty());
  if (call)
    return builder.CreateIntrinsic(type, call->getIntrinsicID(), operands);
  Instruction *copy = builder.Insert(instruction.clone());
  copy->mutateType(type);
  for (auto [use, operand] : zip_equal(copy->operands(), operands))
    use.set(operand);
  return copy;
}

static Value *scalarizeElementwise(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  Type *type = instruction.getType();
  auto *vectorType = cast<FixedVectorType>(
      type->isStructTy() ? type->getContainedType(0) : type);
  SmallVector<Value *> elements;
  for (unsigned index : seq(vectorType->getNumElements()))
    elements.push_back(createScalarCopy(builder, instruction, index));
  Value *result = PoisonValue::get(type);
  if (!type->isStructTy()) {
    for (auto [index, element] : enumerate(elements))
      result = builder.CreateInsertElement(result, element, index);
    return result;
  }
  for (unsigned field : seq(type->getStructNumElements())) {
    Value *vector = PoisonValue::get(type->getContainedType(field));
    for (auto [index, element] : enumerate(elements))
      vector = builder.CreateInsertElement(
          vector, builder.CreateExtractValue(element, field), index);
    result = builder.CreateInsertValue(result, vector, field);
  }
  return result;
}

/// Returns the replacement of `instruction`, or null if it needs none.
static Value *scalarizeResult(Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return isPacked(load) ? scalarizeLoad(*load) : nullptr;
  if (auto *bitCast = dyn_cast<BitCastInst>(&instruction))
    return isPacked(bitCast) || isPacked(bitCast->getOperand(0))
               ? scalarizeBitCast(*bitCast)
               : nullptr;
  if (isElementwise(instruction) &&
      (isPackedAndNotBoolean(&instruction) ||
       any_of(instruction.operands(), isPackedAndNotBoolean)))
    return scalarizeElementwise(instruction);
  return nullptr;
}

// WORKAROUND(gpu-packed-vectors, unreported): A store that truncates elements
// to a packed vector writes wrong bits, or aborts. AMD's back end also aborts
// on arithmetic of `<3 x i48>`.
bool mlir::gpusafe::ScalarizePackedVectorsPass::rewrite(
    Instruction &instruction) {
  if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    if (!isPacked(store->getValueOperand()))
      return false;
    IRBuilder<> builder(store);
    store->setOperand(0, packElements(builder, store->getValueOperand(),
                                      getStoredBitsType(*store)));
    return true;
  }
  llvm::Value *replacement = scalarizeResult(instruction);
  if (!replacement)
    return false;
  replaceAndErase(instruction, replacement);
  return true;
}
