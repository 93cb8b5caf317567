//===- ExpandPackedVectors.cpp - Accesses of bit-packed vectors -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The elements of a vector are packed in memory, so those of `<8 x i4>` or
// `<3 x i24>` are not where an array would have them. LLVM's scalarization of
// masked accesses uses the array's layout. This pass accesses the bytes that
// hold an active element instead:
//
//   masked.load <8 x i4> (%p, %mask, %other)
//     ->  %bytes = masked.load <4 x i8> (%p, %byteMask, zeroinitializer)
//         select %mask, (bitcast %bytes to <8 x i4>), %other
//
// A masked store reads and rewrites each byte that it shares with an inactive
// element.

#include "GenericPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

bool mlir::gpusafe::isPackedVector(llvm::Type *type) {
  if (!isa<llvm::FixedVectorType>(*type) || !type->isIntOrIntVectorTy())
    return false;
  unsigned width = type->getScalarSizeInBits();
  return width < 8 || !isPowerOf2_32(width);
}

static IntegerType *getPackedBitsType(Type *vectorType) {
  return IntegerType::get(vectorType->getContext(),
                          vectorType->getPrimitiveSizeInBits());
}

static unsigned getPackedByteCount(Type *vectorType) {
  return divideCeil(vectorType->getPrimitiveSizeInBits().getFixedValue(), 8);
}

/// Returns the bytes of `vector` in memory. Padding bits are zero.
static Value *convertVectorToBytes(IRBuilder<> &builder, Value *vector) {
  unsigned byteCount = getPackedByteCount(vector->getType());
  Value *bits =
      builder.CreateBitCast(vector, getPackedBitsType(vector->getType()));
  bits = builder.CreateZExt(bits, builder.getIntNTy(8 * byteCount));
  return builder.CreateBitCast(
      bits, FixedVectorType::get(builder.getInt8Ty(), byteCount));
}

/// Returns the vector of type `vectorType` that `bytes` hold in memory.
static Value *convertBytesToVector(IRBuilder<> &builder, Value *bytes,
                                   Type *vectorType) {
  Value *bits = builder.CreateBitCast(
      bytes, builder.getIntNTy(8 * getPackedByteCount(vectorType)));
  bits = builder.CreateTrunc(bits, getPackedBitsType(vectorType));
  return builder.CreateBitCast(bits, vectorType);
}

static Value *expandPackedMaskedLoad(IntrinsicInst &load) {
  IRBuilder<> builder(&load);
  Value *mask = load.getArgOperand(1);
  Value *activeBits =
      convertVectorToBytes(builder, builder.CreateSExt(mask, load.getType()));
  Value *bytes = builder.CreateMaskedLoad(
      activeBits->getType(), load.getArgOperand(0),
      load.getParamAlign(0).valueOrOne(), builder.CreateIsNotNull(activeBits),
      Constant::getNullValue(activeBits->getType()));
  return builder.CreateSelect(
      mask, convertBytesToVector(builder, bytes, load.getType()),
      load.getArgOperand(2));
}

static Value *expandPackedMaskedStore(IntrinsicInst &store) {
  IRBuilder<> builder(&store);
  Value *vector = store.getArgOperand(0);
  Value *address = store.getArgOperand(1);
  Value *mask = store.getArgOperand(2);
  Align alignment = store.getParamAlign(1).valueOrOne();
  Value *activeBits = convertVectorToBytes(
      builder, builder.CreateSExt(mask, vector->getType()));
  Value *byteMask = builder.CreateIsNotNull(activeBits);
  // An inactive element may be poison, which would spread to its whole byte.
  Value *newBits = convertVectorToBytes(
      builder, builder.CreateSelect(mask, vector,
                                    Constant::getNullValue(vector->getType())));
  Value *oldBytes = builder.CreateFreeze(builder.CreateMaskedLoad(
      activeBits->getType(), address, alignment, byteMask));
  Value *keptBits = builder.CreateAnd(oldBytes, builder.CreateNot(activeBits));
  return builder.CreateMaskedStore(builder.CreateOr(keptBits, newBits), address,
                                   alignment, byteMask);
}

// WORKAROUND(packed-vector-masked-access, unreported): A masked load or store
// is scalarized with the layout of an array, not that of a packed vector.
bool mlir::gpusafe::ExpandPackedMaskedAccessesPass::rewrite(
    Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return false;
  if (call->getIntrinsicID() == Intrinsic::masked_load &&
      isPackedVector(call->getType())) {
    replaceAndErase(*call, expandPackedMaskedLoad(*call));
    return true;
  }
  if (call->getIntrinsicID() == Intrinsic::masked_store &&
      isPackedVector(call->getArgOperand(0)->getType())) {
    replaceAndErase(*call, expandPackedMaskedStore(*call));
    return true;
  }
  return false;
}

static Value *expandPaddedVectorLoad(LoadInst &load) {
  IRBuilder<> builder(&load);
  auto *bytes = cast<LoadInst>(builder.Insert(load.clone()));
  bytes->mutateType(builder.getIntNTy(8 * getPackedByteCount(load.getType())));
  bytes->dropUBImplyingAttrsAndMetadata();
  // A `!range` has the element type of the vector.
  bytes->dropPoisonGeneratingMetadata();
  return convertBytesToVector(builder, bytes, load.getType());
}

// WORKAROUND(packed-vector-padding-bits, unreported): A load of a vector that
// ends inside a byte assumes that the rest of the byte is zero, even if the
// optimiser has made it from the load of a longer vector.
bool mlir::gpusafe::MaskVectorPaddingPass::rewrite(Instruction &instruction) {
  auto *load = dyn_cast<LoadInst>(&instruction);
  if (!load || !isPackedVector(load->getType()) ||
      load->getType()->getPrimitiveSizeInBits().isKnownMultipleOf(8))
    return false;
  replaceAndErase(*load, expandPaddedVectorLoad(*load));
  return true;
}
