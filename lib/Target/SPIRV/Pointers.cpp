//===- Pointers.cpp - A logical pointer as a base and an offset -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//   %row = getelementptr [8 x float], ptr @tile, i32 %i
//   %p = getelementptr i8, ptr %row, i32 4
//
// `%p` has the base `@tile` and the offset 4 + %i * 32.

#include "Pointers.h"
#include "SPIRVPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace gpusafe_spirv;

void ByteOffset::addIndex(IRBuilderBase &builder, Value *value, int64_t scale) {
  value = builder.CreateSExtOrTrunc(value, builder.getInt32Ty());
  const APInt *number;
  Value *factor;
  if (match(value, m_APInt(number))) {
    constant += number->getSExtValue() * scale;
    return;
  }
  // Only the index of a byte GEP hides the size of an element.
  if (scale == 1 && match(value, m_Mul(m_Value(factor), m_APInt(number)))) {
    addTerm(factor, number->getSExtValue());
    return;
  }
  if (scale == 1 && match(value, m_Shl(m_Value(factor), m_APInt(number))) &&
      number->ult(31)) {
    addTerm(factor, int64_t(1) << number->getZExtValue());
    return;
  }
  if (scale == 1) {
    const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
    unsigned shift =
        std::min(computeKnownBits(value, layout).countMinTrailingZeros(), 4u);
    value = shift ? builder.CreateAShr(value, shift) : value;
    scale <<= shift;
  }
  if (scale)
    addTerm(value, scale);
}

uint64_t ByteOffset::getTermDivisor() const {
  int64_t divisor = 0;
  for (const Term &term : terms)
    divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

uint64_t ByteOffset::getDivisor() const {
  return std::gcd(int64_t(getTermDivisor()), constant);
}

Value *ByteOffset::emitQuotient(IRBuilderBase &builder, uint64_t size) const {
  if (getTermDivisor() % size) {
    assert(isPowerOf2_64(size) && "the division would not be exact");
    return builder.CreateLShr(emitQuotient(builder, 1), Log2_64(size));
  }
  Value *sum = nullptr;
  auto accumulate = [&](Value *addend) {
    sum = sum ? builder.CreateAdd(sum, addend) : addend;
  };
  for (auto [value, scale] : terms) {
    int64_t factor = scale / int64_t(size);
    accumulate(factor == 1
                   ? value
                   : builder.CreateMul(value, builder.getInt32(factor)));
  }
  int64_t quotient = divideFloorSigned(constant, int64_t(size));
  if (quotient || !sum)
    accumulate(builder.getInt32(quotient));
  return sum;
}

Value *ByteOffset::emitRemainder(IRBuilderBase &builder, uint64_t size) const {
  if (getTermDivisor() % size)
    return builder.CreateAnd(emitQuotient(builder, 1), size - 1);
  return builder.getInt32(mod(constant, int64_t(size)));
}

Use *gpusafe_spirv::getAccessedPointer(Instruction &instruction) {
  if (isa<StoreInst>(instruction))
    return &instruction.getOperandUse(StoreInst::getPointerOperandIndex());
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return &instruction.getOperandUse(0);
  return nullptr;
}

static bool derivesPointer(Value *pointer) {
  return isa<GEPOperator, AddrSpaceCastOperator, FreezeInst>(pointer);
}

Value *gpusafe_spirv::stripOffsets(Value *pointer) {
  while (derivesPointer(pointer))
    pointer = cast<User>(pointer)->getOperand(0);
  return pointer;
}

ByteOffset gpusafe_spirv::computeOffset(Value *pointer, Instruction &user) {
  IRBuilder<> builder(&user);
  const DataLayout &layout = user.getDataLayout();
  ByteOffset offset;
  for (; derivesPointer(pointer);
       pointer = cast<User>(pointer)->getOperand(0)) {
    if (!isa<GEPOperator>(pointer))
      continue;
    for (auto step = gep_type_begin(cast<User>(pointer)),
              end = gep_type_end(cast<User>(pointer));
         step != end; ++step) {
      if (StructType *type = step.getStructTypeOrNull())
        offset.constant += layout.getStructLayout(type)->getElementOffset(
            cast<ConstantInt>(step.getOperand())->getZExtValue());
      else
        offset.addIndex(builder, step.getOperand(),
                        step.getSequentialElementStride(layout));
    }
  }
  return offset;
}

bool gpusafe_spirv::isBinding(const Value *value) {
  auto *call = dyn_cast<CallInst>(value);
  return call &&
         is_contained({Intrinsic::spv_resource_handlefrombinding,
                       Intrinsic::spv_resource_handlefromimplicitbinding},
                      call->getIntrinsicID());
}

BindingKey gpusafe_spirv::getBindingKey(const CallInst &binding) {
  return {binding.getIntrinsicID(), binding.getArgOperand(0),
          binding.getArgOperand(1)};
}

/// Returns the name of the type of the handle that `value` points into, if it
/// is a call of `llvm.spv.resource.getpointer`.
static StringRef getResourceKind(const Value *value) {
  auto *call = dyn_cast<CallInst>(value);
  if (!call || call->getIntrinsicID() != Intrinsic::spv_resource_getpointer)
    return "";
  auto *type = dyn_cast<TargetExtType>(call->getArgOperand(0)->getType());
  return type && type->getNumTypeParameters() ? type->getName() : "";
}

bool gpusafe_spirv::isTexelPointer(const Value *value) {
  return getResourceKind(value).ends_with("Image");
}

bool gpusafe_spirv::isBufferPointer(const Value *value) {
  return getResourceKind(value) == "spirv.VulkanBuffer";
}

unsigned gpusafe_spirv::getBufferAddressSpace(TargetExtType *handleType) {
  constexpr unsigned uniformStorageClass = 2;
  return handleType->getNumIntParameters() &&
                 handleType->getIntParameter(0) == uniformStorageClass
             ? UniformSpace
             : StorageBufferSpace;
}

Value *gpusafe_spirv::extractElement(IRBuilderBase &builder, Value *vector,
                                     unsigned index) {
  return vector->getType()->isVectorTy()
             ? builder.CreateExtractElement(vector, builder.getInt32(index))
             : vector;
}

Value *gpusafe_spirv::insertElement(IRBuilderBase &builder, Value *vector,
                                    Value *element, unsigned index) {
  return vector->getType()->isVectorTy()
             ? builder.CreateInsertElement(vector, element,
                                           builder.getInt32(index))
             : element;
}
