//===- OpaqueCopy.cpp - Hides a value from LLVM's combines ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Only values of 32 or 64 bits are copied directly. The others are widened or
// split first:
//
//   %pair = insertelement <2 x half> poison, half %x, i64 0
//   %copy = call <2 x half> @llvm.amdgcn.softwqm(<2 x half> %pair)
//   %result = extractelement <2 x half> %copy, i64 0

#include "OpaqueCopy.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"

using namespace llvm;

namespace mlir::gpusafe::amdgpu {

static llvm::Value *createOpaqueLanes(IRBuilderBase &builder,
                                      llvm::Value *vector) {
  auto *type = cast<llvm::FixedVectorType>(vector->getType());
  llvm::Value *result = PoisonValue::get(type);
  for (unsigned index : seq(type->getNumElements())) {
    llvm::Value *lane = builder.CreateExtractElement(vector, index);
    lane = createOpaqueCopy(builder, lane);
    result = builder.CreateInsertElement(result, lane, index);
  }
  return result;
}

llvm::Value *createOpaqueCopy(IRBuilderBase &builder, llvm::Value *value) {
  llvm::Type *type = value->getType();
  assert((type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy()) &&
         "expected an integer or a float");
  unsigned width = type->getPrimitiveSizeInBits().getFixedValue();
  unsigned laneWidth = type->getScalarSizeInBits();
  // The type legalizer cannot scalarize the intrinsic on a one-lane vector.
  bool isOneLaneVector = type->isVectorTy() && laneWidth == width;
  if ((width == 32 || width == 64) && laneWidth >= 16 && !isOneLaneVector)
    return builder.CreateUnaryIntrinsic(Intrinsic::amdgcn_softwqm, value);
  if (width % 32 == 0 && width > 64 && !type->isVectorTy()) {
    auto *words = llvm::FixedVectorType::get(builder.getInt32Ty(), width / 32);
    llvm::Value *copy =
        createOpaqueLanes(builder, builder.CreateBitCast(value, words));
    return builder.CreateBitCast(copy, type);
  }
  if (type->isVectorTy())
    return createOpaqueLanes(builder, value);
  if (width == 16) {
    llvm::Value *pair = builder.CreateInsertElement(
        llvm::FixedVectorType::get(type, 2), value, uint64_t{0});
    return builder.CreateExtractElement(createOpaqueCopy(builder, pair),
                                        uint64_t{0});
  }
  unsigned paddedWidth = width < 16 ? 16 : alignTo(width, 32);
  llvm::Value *padded =
      builder.CreateZExt(value, builder.getIntNTy(paddedWidth));
  return builder.CreateTrunc(createOpaqueCopy(builder, padded), type);
}

void hideResult(Instruction &instruction) {
  SmallVector<Use *> uses(make_pointer_range(instruction.uses()));
  IRBuilder<> builder(instruction.getContext());
  builder.SetInsertPoint(*instruction.getInsertionPointAfterDef());
  builder.SetCurrentDebugLocation(instruction.getDebugLoc());
  llvm::Value *copy = createOpaqueCopy(builder, &instruction);
  for (Use *use : uses)
    use->set(copy);
}

void hideOperand(Use &operand) {
  assert(!isa<PHINode>(operand.getUser()) && "cannot insert before a phi");
  IRBuilder<> builder(cast<Instruction>(operand.getUser()));
  operand.set(createOpaqueCopy(builder, operand));
}

bool mayReachUser(llvm::Value &value, function_ref<bool(User *)> isTransparent,
                  function_ref<bool(User *)> isMatch) {
  constexpr unsigned maxVisitCount = 64;
  SmallSetVector<llvm::Value *, 8> reached;
  reached.insert(&value);
  for (size_t index = 0; index < reached.size(); ++index) {
    for (User *user : reached[index]->users()) {
      if (isMatch(user))
        return true;
      if (isTransparent(user))
        reached.insert(user);
      if (reached.size() > maxVisitCount)
        return true;
    }
  }
  return false;
}

bool isLaneMove(const llvm::Value *value) {
  return isa<BitCastInst, ExtractElementInst, FreezeInst, InsertElementInst,
             ShuffleVectorInst>(value);
}

} // namespace mlir::gpusafe::amdgpu
