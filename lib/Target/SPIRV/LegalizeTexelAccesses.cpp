//===- LegalizeTexelAccesses.cpp - Whole texels of the sampled type -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end turns a load or a store through a texel pointer into an image
// access of the same type, at offset 0. That must be a whole texel of the
// image's sampled type, but the optimiser narrows accesses and changes their
// types. An access of a part becomes one of the whole:
//
//   %y = getelementptr i8, ptr %texel, i32 4
//   store i32 %bits, ptr %y
//     becomes
//   %old = load <4 x float>, ptr %texel
//   %new = insertelement <4 x float> %old, float bitcast(%bits), i32 1
//   store <4 x float> %new, ptr %texel

#include "Pointers.h"
#include "SPIRVPasses.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numTexelAccesses, "spirv",
                  "Number of texel accesses legalized");

/// Returns the number of components in the texel that `texelPointer` points to,
/// or 0 if it is not known.
static unsigned getComponentCount(CallInst &texelPointer) {
  auto *image = cast<TargetExtType>(texelPointer.getArgOperand(0)->getType());
  if (uint64_t size = texelPointer.getRetDereferenceableBytes())
    return size * 8 / image->getTypeParameter(0)->getScalarSizeInBits();
  constexpr unsigned formatIndex = 5;
  StringRef format = mlir::spirv::stringifyImageFormat(
      mlir::spirv::ImageFormat(image->getIntParameter(formatIndex)));
  if (!format.starts_with("R"))
    return 0;
  return count_if(format.lower(), [](char letter) {
    return StringRef("rgba").contains(letter);
  });
}

static void legalizeTexelAccess(Instruction &access, CallInst &texelPointer,
                                const ByteOffset &offset) {
  if (access.isAtomic())
    return reportUnsupported(access,
                             "LLVM's SPIR-V back end has no atomics on images");
  Type *component =
      cast<TargetExtType>(texelPointer.getArgOperand(0)->getType())
          ->getTypeParameter(0);
  Type *accessType = access.getAccessType();
  unsigned componentBits = component->getScalarSizeInBits();
  uint64_t accessBits = access.getDataLayout().getTypeSizeInBits(accessType);
  unsigned accessedCount = accessBits / componentBits;
  if (accessBits % componentBits || accessedCount > 4 ||
      accessType->isAggregateType() || !offset.isMultipleOf(componentBits / 8))
    return reportUnsupported(access, "an access of type " +
                                         getTypeName(accessType) +
                                         " does not cover whole components of "
                                         "a texel of type " +
                                         getTypeName(component));

  IRBuilder<> builder(&access);
  auto *store = dyn_cast<StoreInst>(&access);
  Type *partType = accessedCount == 1
                       ? component
                       : FixedVectorType::get(component, accessedCount);
  bool isWhole = offset.isZero() &&
                 (!store || accessedCount >= getComponentCount(texelPointer));
  // The back end deduces one type for each texel pointer.
  Value *pointer = builder.Insert(texelPointer.clone());
  Value *result = nullptr;
  if (isWhole && store) {
    builder.CreateStore(
        builder.CreateBitCast(store->getValueOperand(), partType), pointer);
  } else if (isWhole) {
    result = builder.CreateLoad(partType, pointer);
  } else {
    Value *texel =
        builder.CreateLoad(FixedVectorType::get(component, 4), pointer);
    Value *first = offset.emitQuotient(builder, componentBits / 8);
    Value *part =
        store ? builder.CreateBitCast(store->getValueOperand(), partType)
              : PoisonValue::get(partType);
    for (unsigned i : seq(accessedCount)) {
      Value *index = builder.CreateAdd(first, builder.getInt32(i));
      if (store)
        texel = builder.CreateInsertElement(
            texel, extractElement(builder, part, i), index);
      else
        part = insertElement(builder, part,
                             builder.CreateExtractElement(texel, index), i);
    }
    if (store)
      builder.CreateStore(texel, pointer);
    else
      result = part;
  }
  if (result)
    access.replaceAllUsesWith(builder.CreateBitCast(result, accessType));
  access.eraseFromParent();
}

// WORKAROUND(spirv-access-chains, llvm/llvm-project#136780): An access must
// have the type and the offset of a whole texel.
void LegalizeTexelAccessesPass::rewrite(Function &function) {
  for (Instruction &access : make_early_inc_range(instructions(function))) {
    Use *pointer = getAccessedPointer(access);
    if (!pointer)
      continue;
    Value *base = stripOffsets(*pointer);
    if (!isTexelPointer(base))
      continue;
    ++numTexelAccesses;
    GPUSAFE_DEBUG("spirv") << "legalizing the texel access" << access;
    legalizeTexelAccess(access, *cast<CallInst>(base),
                        computeOffset(*pointer, access));
  }
}
