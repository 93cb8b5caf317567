//===- LegalizeSignatures.cpp - Parameters with their memory layout -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end declares a parameter with the size of its type in memory, but
// accesses it with one register for each element: lane 7 of a `<8 x i1>` is
// read at offset 7 of one byte. Such parameters and results get a type of the
// same size and alignment that the back end lays out correctly:
//
//   define i32 @f(<8 x i1> %mask)  =>  define i32 @f(<1 x i8> %bits)
//
// The bytes of a kernel's parameters are those of the original type in memory.

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static bool containsIrregularWidth(Type *type, const DataLayout &layout) {
  return nvptx::containsType(type, [&](Type *member) {
    return nvptx::hasIrregularWidth(member, layout);
  });
}

/// Returns a vector of integers whose size and alignment are `size` bytes.
static Type *getWordVectorType(LLVMContext &context, uint64_t size) {
  uint64_t wordSize = std::min<uint64_t>(size, 4);
  return FixedVectorType::get(IntegerType::get(context, 8 * wordSize),
                              size / wordSize);
}

/// Returns a type with the layout of `type`, and without irregular widths.
static Type *getRegularType(Type *type, const DataLayout &layout) {
  if (!containsIrregularWidth(type, layout))
    return type;
  LLVMContext &context = type->getContext();
  if (type->isIntegerTy())
    return IntegerType::get(context, layout.getTypeAllocSizeInBits(type));
  if (type->isVectorTy())
    return getWordVectorType(context, layout.getTypeAllocSize(type));
  auto members = map_to_vector(type->subtypes(), [&](Type *member) {
    return getRegularType(member, layout);
  });
  if (type->isArrayTy())
    return ArrayType::get(members.front(), type->getArrayNumElements());
  return StructType::get(context, members, cast<StructType>(type)->isPacked());
}

static FunctionType *getRegularSignature(FunctionType *type, bool isKernel,
                                         const DataLayout &layout) {
  auto convert = [&](Type *value) {
    // The back end extends a device function's narrow integers itself.
    bool isExtended =
        !isKernel && value->isIntegerTy() && value->getIntegerBitWidth() <= 64;
    return isExtended ? value : getRegularType(value, layout);
  };
  auto convertParameter = [&](Type *parameter) {
    // The back end aborts on a parameter without bytes.
    return parameter->isEmptyTy() ? getWordVectorType(type->getContext(), 1)
                                  : convert(parameter);
  };
  return FunctionType::get(convert(type->getReturnType()),
                           map_to_vector(type->params(), convertParameter),
                           type->isVarArg());
}

/// Converts `value` to its regular type, or back from it.
static Value *createLayoutCast(IRBuilderBase &builder, Value *value,
                               Type *type) {
  if (value->getType() == type)
    return value;
  if (type->isEmptyTy() || value->getType()->isEmptyTy())
    return Constant::getNullValue(type);
  if (!type->isAggregateType()) {
    Value *bits = builder.CreateBitCast(
        value, builder.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
    bits = builder.CreateZExtOrTrunc(
        bits, builder.getIntNTy(type->getPrimitiveSizeInBits()));
    return builder.CreateBitCast(bits, type);
  }
  Value *result = PoisonValue::get(type);
  unsigned memberCount = type->isArrayTy() ? type->getArrayNumElements()
                                           : type->getStructNumElements();
  for (unsigned index : seq(memberCount)) {
    Value *member =
        createLayoutCast(builder, builder.CreateExtractValue(value, index),
                         ExtractValueInst::getIndexedType(type, index));
    result = builder.CreateInsertValue(result, member, index);
  }
  return result;
}

/// Removes the attributes of the values whose types differ between `oldType`
/// and `newType`, apart from their alignment.
static AttributeList dropValueAttributes(AttributeList attributes,
                                         FunctionType *oldType,
                                         FunctionType *newType) {
  AttributeMask mask;
  for (Attribute::AttrKind kind :
       {Attribute::NoUndef, Attribute::Range, Attribute::Returned,
        Attribute::SExt, Attribute::ZExt})
    mask.addAttribute(kind);
  LLVMContext &context = oldType->getContext();
  if (oldType->getReturnType() != newType->getReturnType())
    attributes = attributes.removeRetAttributes(context, mask);
  for (unsigned index : seq(oldType->getNumParams()))
    if (oldType->getParamType(index) != newType->getParamType(index))
      attributes = attributes.removeParamAttributes(context, index, mask);
  return attributes;
}

/// Returns `value`, frozen if it has several lanes or members: a poison lane
/// must not spread to the lanes that share its word.
static Value *freezeLanes(IRBuilderBase &builder, Value *value, Type *newType) {
  return value->getType() == newType || value->getType()->isIntegerTy()
             ? value
             : builder.CreateFreeze(value);
}

static void changeFunctionSignature(Function &function, FunctionType *type) {
  Function *replacement =
      Function::Create(type, function.getLinkage(), function.getAddressSpace());
  function.getParent()->getFunctionList().insert(function.getIterator(),
                                                 replacement);
  replacement->copyAttributesFrom(&function);
  replacement->setAttributes(dropValueAttributes(
      function.getAttributes(), function.getFunctionType(), type));
  replacement->setComdat(function.getComdat());
  replacement->copyMetadata(&function, /*Offset=*/0);
  replacement->takeName(&function);
  replacement->splice(replacement->begin(), &function);

  if (!replacement->empty()) {
    IRBuilder<> builder(function.getContext());
    builder.SetInsertPointPastAllocas(replacement);
    for (auto [from, to] : zip_equal(function.args(), replacement->args())) {
      to.takeName(&from);
      from.replaceAllUsesWith(createLayoutCast(builder, &to, from.getType()));
    }
  }
  for (BasicBlock &block : *replacement) {
    auto *exit = dyn_cast<ReturnInst>(block.getTerminator());
    if (!exit || !exit->getReturnValue())
      continue;
    IRBuilder<> builder(exit);
    Type *resultType = type->getReturnType();
    Value *result = freezeLanes(builder, exit->getReturnValue(), resultType);
    exit->setOperand(0, createLayoutCast(builder, result, resultType));
  }
  function.replaceAllUsesWith(replacement);
  function.eraseFromParent();
}

static void changeCallSignature(CallInst &call, FunctionType *type) {
  IRBuilder<> builder(&call);
  SmallVector<Value *> arguments(call.args());
  for (auto [argument, parameterType] : zip(arguments, type->params()))
    argument = createLayoutCast(
        builder, freezeLanes(builder, argument, parameterType), parameterType);
  SmallVector<OperandBundleDef> bundles;
  call.getOperandBundlesAsDefs(bundles);
  CallInst *replacement =
      builder.CreateCall(type, call.getCalledOperand(), arguments, bundles);
  replacement->setCallingConv(call.getCallingConv());
  replacement->setAttributes(
      dropValueAttributes(call.getAttributes(), call.getFunctionType(), type));
  mlir::gpusafe::replaceAndErase(
      call, createLayoutCast(builder, replacement, call.getType()));
}

/// Returns whether a copy of each scalar of `type` misses some of its bytes, or
/// is one that the back end gets wrong.
static bool hasPaddingOrBits(Type *type, const DataLayout &layout) {
  return nvptx::containsType(type, [&](Type *member) {
    if (auto *structure = dyn_cast<StructType>(member))
      return layout.getStructLayout(structure)->hasPadding();
    return layout.getTypeSizeInBits(member) !=
               layout.getTypeAllocSizeInBits(member) ||
           nvptx::hasIrregularWidth(member, layout);
  });
}

// WORKAROUND(nvptx-byval-padding, unreported): a call copies only the members
// of a byval type, although its padding may hold another member of a union.
static bool copyByValAsWords(CallInst &call, const DataLayout &layout) {
  bool changed = false;
  for (unsigned index : seq(call.arg_size())) {
    Type *type = call.getParamByValType(index);
    if (!type || !hasPaddingOrBits(type, layout))
      continue;
    // The alignment of the type is part of the callee's ABI.
    uint64_t wordSize = layout.getABITypeAlign(type).value();
    Type *word = wordSize <= 8
                     ? IntegerType::get(call.getContext(), 8 * wordSize)
                     : getWordVectorType(call.getContext(), wordSize);
    Type *words =
        ArrayType::get(word, layout.getTypeAllocSize(type) / wordSize);
    call.removeParamAttr(index, Attribute::ByVal);
    call.addParamAttr(index,
                      Attribute::getWithByValType(call.getContext(), words));
    changed = true;
  }
  return changed;
}

// WORKAROUND(nvptx-parameter-layout, unreported): parameters and results with
// irregular integer widths are accessed outside their declared bytes.
bool nvptx::LegalizeSignaturesPass::rewrite(Module &module) {
  const DataLayout &layout = module.getDataLayout();
  bool changed = false;
  for (Function &function : make_early_inc_range(module)) {
    if (function.isIntrinsic())
      continue;
    for (Instruction &instruction :
         make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (!call || call->isInlineAsm() || isa<IntrinsicInst>(call))
        continue;
      changed |= copyByValAsWords(*call, layout);
      FunctionType *type = getRegularSignature(call->getFunctionType(),
                                               /*isKernel=*/false, layout);
      if (type != call->getFunctionType()) {
        changeCallSignature(*call, type);
        changed = true;
      }
    }
    FunctionType *type = getRegularSignature(
        function.getFunctionType(), function.hasKernelCallingConv(), layout);
    if (type != function.getFunctionType()) {
      changeFunctionSignature(function, type);
      changed = true;
    }
  }
  return changed;
}
