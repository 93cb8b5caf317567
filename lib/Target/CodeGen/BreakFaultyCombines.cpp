//===- BreakFaultyCombines.cpp - Faults of instruction selection ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each function here recognizes one pattern that CodeGenPrepare or the DAG
// combiner miscompiles, and makes the smallest change to the IR that avoids the
// fault. Its comment shows the pattern.

#include "GenericPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

// WORKAROUND(dag-inserted-element-alignment, llvm/llvm-project#215530): The DAG
// combiner stores only the inserted element, but with the vector's alignment,
// from which alias analysis concludes that it misses the other elements.
//
//   store (insertelement (load %p), %x, %index), %p
static bool lowerInsertedStoreAlignment(StoreInst &store) {
  using namespace llvm::PatternMatch;
  Value *loadAddress = nullptr;
  Value *index = nullptr;
  if (!match(store.getValueOperand(),
             m_OneUse(m_InsertElt(m_Load(m_Value(loadAddress)), m_Value(),
                                  m_Value(index)))) ||
      isa<Constant>(index) || !store.isSimple() ||
      getUnderlyingObject(loadAddress) !=
          getUnderlyingObject(store.getPointerOperand()))
    return false;
  Type *elementType = store.getValueOperand()->getType()->getScalarType();
  store.setAlignment(commonAlignment(
      store.getAlign(), store.getDataLayout().getTypeStoreSize(elementType)));
  return true;
}

// WORKAROUND(x86-splits-atomic-store, llvm/llvm-project#199592): CodeGenPrepare
// splits an atomic store of two merged halves into two plain stores.
//
//   store atomic (or (zext %low), (shl (zext %high), 32)), %p
static bool hideMergedAtomicValue(StoreInst &store) {
  using namespace llvm::PatternMatch;
  if (!store.isAtomic() ||
      !match(store.getValueOperand(),
             m_c_Or(m_ZExt(m_Value()), m_Shl(m_ZExt(m_Value()), m_Value()))))
    return false;
  IRBuilder<> builder(&store);
  store.setOperand(0, builder.CreateFreeze(store.getValueOperand()));
  return true;
}

// WORKAROUND(x86-multiply-high-shift, llvm/llvm-project#219996): The x86 back
// end shifts the result of `pmulhw` logically, although the product of a wider
// type has sign bits above it.
//
//   trunc (lshr (mul <8 x i64> (sext %a), (sext %b)), 29) to <8 x i16>
//
// The product fits 32 bits, so it is computed there and extended.
static bool narrowShiftedProduct(BinaryOperator &shift) {
  using namespace llvm::PatternMatch;
  constexpr unsigned factorWidth = 16;
  Value *lhs = nullptr;
  Value *rhs = nullptr;
  const APInt *amount = nullptr;
  Type *type = shift.getType();
  if (!type->isVectorTy() || type->getScalarSizeInBits() <= 2 * factorWidth ||
      !match(&shift,
             m_Shr(m_Mul(m_Value(lhs), m_Value(rhs)), m_APInt(amount))) ||
      amount->ule(factorWidth) || amount->uge(type->getScalarSizeInBits()))
    return false;
  const DataLayout &layout = shift.getDataLayout();
  if (ComputeMaxSignificantBits(lhs, layout) > factorWidth ||
      ComputeMaxSignificantBits(rhs, layout) > factorWidth)
    return false;
  IRBuilder<> builder(&shift);
  Type *productType = type->getWithNewBitWidth(2 * factorWidth);
  lhs = builder.CreateTrunc(lhs, productType);
  rhs = builder.CreateTrunc(rhs, productType);
  shift.setOperand(0, builder.CreateSExt(builder.CreateMul(lhs, rhs), type));
  return true;
}

// WORKAROUND(dag-boolean-multiply-high, unreported): The DAG combiner makes a
// `mulhs` of i1, which the GPU back ends cannot select. If a factor is true, it
// folds that node as a product with +1.
//
//   lshr (mul i2 (sext i1 %a), (sext i1 %b)), 1
//
// The product becomes the sum of its two partial products.
static bool expandTwoBitProduct(Instruction &product) {
  Type *type = product.getType();
  if (!type->isIntOrIntVectorTy(2))
    return false;
  IRBuilder<> builder(&product);
  Value *lhs = builder.CreateFreeze(product.getOperand(0));
  Value *rhs = builder.CreateFreeze(product.getOperand(1));
  Value *lowBitMask = builder.CreateNeg(builder.CreateAnd(rhs, 1));
  Value *low = builder.CreateAnd(lhs, lowBitMask);
  Value *high = builder.CreateAnd(builder.CreateShl(lhs, 1), rhs);
  mlir::gpusafe::replaceAndErase(product, builder.CreateAdd(low, high));
  return true;
}

bool mlir::gpusafe::BreakFaultyCombinesPass::rewrite(Instruction &instruction) {
  if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    bool changed = lowerInsertedStoreAlignment(*store);
    if (isX86)
      changed |= hideMergedAtomicValue(*store);
    return changed;
  }
  if (instruction.getOpcode() == Instruction::Mul)
    return expandTwoBitProduct(instruction);
  if (isX86 && instruction.isShift())
    return narrowShiftedProduct(cast<BinaryOperator>(instruction));
  return false;
}
