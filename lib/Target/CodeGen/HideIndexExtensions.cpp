//===- HideIndexExtensions.cpp - Indices that may wrap --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Three passes of the GPU back ends look through the `sext` or `zext` of an
// array index, and assume that the narrow arithmetic below it does not wrap:
// SeparateConstOffsetFromGEP, StraightLineStrengthReduce and
// LoadStoreVectorizer. This pass rewrites such an extension in a form that they
// do not match. Constant terms that provably do not wrap move above it, so they
// still become address offsets:
//
//   %sum = add i32 %x, %y
//   %index = sext (or disjoint %sum, 1) to i64
//     ->  %index = add (ashr (shl (zext %sum to i64), 32), 32), 1
//
// ScalarEvolution understands both forms, and instruction selection turns
// the new one back into an extension.

#include "GenericPasses.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

using ExtensionSet = SmallSetVector<CastInst *, 8>;

/// An index expression that is deeper than this is assumed to wrap.
constexpr unsigned maxIndexDepth = 6;

/// Returns whether `operation` is an addition, subtraction, multiplication or
/// left shift whose flags exclude signed or unsigned overflow, by `isSigned`.
static bool hasNoWrapFlag(const BinaryOperator &operation, bool isSigned) {
  if (auto *disjoint = dyn_cast<PossiblyDisjointInst>(&operation))
    return disjoint->isDisjoint();
  if (!isa<OverflowingBinaryOperator>(operation))
    return false;
  return isSigned ? operation.hasNoSignedWrap() : operation.hasNoUnsignedWrap();
}

/// Returns whether ScalarEvolution sees a sum or a product in `value` that may
/// overflow as a signed number.
static bool mayWrapSigned(Value *value, unsigned depth = 0) {
  using namespace llvm::PatternMatch;
  if (isa<TruncInst>(value) || match(value, m_Xor(m_Value(), m_SignMask())))
    return true;
  if (auto *phi = dyn_cast<PHINode>(value))
    return any_of(phi->incoming_values(), [](Value *incoming) {
      auto *step = dyn_cast<OverflowingBinaryOperator>(incoming);
      return step && !step->hasNoSignedWrap();
    });
  auto *operation = dyn_cast<BinaryOperator>(value);
  if (!operation)
    return false;
  if (!hasNoWrapFlag(*operation, /*isSigned=*/true))
    return isa<OverflowingBinaryOperator>(operation);
  return depth == maxIndexDepth ||
         mayWrapSigned(operation->getOperand(0), depth + 1) ||
         mayWrapSigned(operation->getOperand(1), depth + 1);
}

/// Returns whether a truncation is a term of the unsigned sum `value`.
static bool hasTruncatedTerm(Value *value, unsigned depth = 0) {
  auto *operation = dyn_cast<BinaryOperator>(value);
  if (!operation || !hasNoWrapFlag(*operation, /*isSigned=*/false))
    return isa<TruncInst>(value);
  return depth == maxIndexDepth ||
         hasTruncatedTerm(operation->getOperand(0), depth + 1) ||
         hasTruncatedTerm(operation->getOperand(1), depth + 1);
}

// WORKAROUND(slsr-wrapping-index, llvm/llvm-project#204278):
// StraightLineStrengthReduce takes the difference of two narrow indices for
// that of their sign extensions.
//
// WORKAROUND(separate-offset-wrapping-index, llvm/llvm-project#221381):
// SeparateConstOffsetFromGEP moves a constant out of an extended sum that is
// truncated first, or that may wrap in an `inbounds` address.
//
// WORKAROUND(load-store-vectorizer-narrow-index, llvm/llvm-project#223500):
// LoadStoreVectorizer scales the difference of two indices in their narrow
// type, and accepts a no-wrap flag on only one of them.
static bool isFaultyExtension(CastInst &extension) {
  using namespace llvm::PatternMatch;
  // A difference of this many bits does not overflow 32 bits when it is scaled.
  constexpr unsigned maxOffsetWidth = 24;
  Value *source = extension.getOperand(0);
  bool isSigned = isa<SExtInst>(extension);
  if (isSigned ? mayWrapSigned(source) : hasTruncatedTerm(source))
    return true;
  const APInt *offset = nullptr;
  if (!match(source, m_AddLike(m_Value(), m_APInt(offset))))
    return false;
  return offset->getBitWidth() < 32 ||
         offset->getSignificantBits() > maxOffsetWidth ||
         !hasNoWrapFlag(*cast<BinaryOperator>(source), isSigned);
}

/// Appends the extensions that are terms of the sum `index`.
static void collectExtendedTerms(Value *index,
                                 SmallVectorImpl<CastInst *> &extensions,
                                 unsigned depth = 0) {
  if (isa<SExtInst, ZExtInst>(index)) {
    extensions.push_back(cast<CastInst>(index));
    return;
  }
  auto *operation = dyn_cast<BinaryOperator>(index);
  if (!operation || depth == maxIndexDepth ||
      !is_contained({Instruction::Add, Instruction::Sub, Instruction::Or},
                    operation->getOpcode()))
    return;
  for (Value *operand : operation->operands())
    collectExtendedTerms(operand, extensions, depth + 1);
}

static ExtensionSet findFaultyExtensions(Function &function) {
  ExtensionSet faulty;
  DenseMap<Value *, TypeSize> strideByBase;
  SmallVector<CastInst *> extensions;
  for (Instruction &instruction : instructions(function)) {
    auto *address = dyn_cast<GetElementPtrInst>(&instruction);
    if (!address || address->getType()->isVectorTy())
      continue;
    for (auto index = gep_type_begin(address); index != gep_type_end(address);
         ++index) {
      extensions.clear();
      collectExtendedTerms(index.getOperand(), extensions);
      if (extensions.empty())
        continue;
      // WORKAROUND(load-store-vectorizer-element-size, unreported):
      // LoadStoreVectorizer compares the extended indices of two addresses
      // without comparing their element sizes.
      TypeSize stride =
          index.getSequentialElementStride(function.getDataLayout());
      Value *base = address->getPointerOperand()->stripPointerCasts();
      bool hasOtherStride =
          strideByBase.try_emplace(base, stride).first->second != stride;
      for (CastInst *extension : extensions)
        if (hasOtherStride || isFaultyExtension(*extension))
          faulty.insert(extension);
    }
  }
  return faulty;
}

static void rewriteExtension(CastInst &extension) {
  using namespace llvm::PatternMatch;
  bool isSigned = isa<SExtInst>(extension);
  Type *type = extension.getDestTy();
  unsigned width = type->getIntegerBitWidth();
  Value *source = extension.getOperand(0);
  unsigned sourceWidth = source->getType()->getIntegerBitWidth();

  APInt offset(width, 0);
  Value *rest = nullptr;
  const APInt *term = nullptr;
  while (match(source, m_AddLike(m_Value(rest), m_APInt(term))) &&
         hasNoWrapFlag(*cast<BinaryOperator>(source), isSigned)) {
    offset += isSigned ? term->sext(width) : term->zext(width);
    source = rest;
  }

  IRBuilder<> builder(&extension);
  Value *result = nullptr;
  if (isSigned) {
    unsigned padding = width - sourceWidth;
    result = builder.CreateShl(builder.CreateZExt(source, type), padding);
    result = builder.CreateAShr(result, padding);
  } else {
    result = builder.CreateAnd(builder.CreateSExt(source, type),
                               APInt::getLowBitsSet(width, sourceWidth));
  }
  if (!offset.isZero())
    result = builder.CreateAdd(result, ConstantInt::get(type, offset));
  extension.replaceAllUsesWith(result);
}

bool mlir::gpusafe::HideIndexExtensionsPass::rewrite(Function &function) {
  ExtensionSet extensions = findFaultyExtensions(function);
  if (extensions.empty())
    return false;
  SmallVector<WeakTrackingVH> replaced;
  for (CastInst *extension : extensions) {
    rewriteExtension(*extension);
    replaced.emplace_back(extension);
  }
  RecursivelyDeleteTriviallyDeadInstructions(replaced);
  return true;
}
