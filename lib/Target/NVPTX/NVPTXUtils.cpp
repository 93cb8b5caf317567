//===- NVPTXUtils.cpp - Helpers of the NVPTX passes -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "NVPTXUtils.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

Value *nvptx::createOpaqueCopy(IRBuilderBase &builder, Value *value) {
  Type *type = value->getType();
  unsigned width = type->getScalarSizeInBits();
  assert(type->isIntOrIntVectorTy() && width <= 64 && "no mov for this type");
  unsigned totalWidth = type->getPrimitiveSizeInBits();
  if (width < 32 && totalWidth % 32 == 0) {
    // Narrow lanes share a register, so a poison lane would spread to the rest.
    if (!isGuaranteedNotToBePoison(value))
      value = builder.CreateFreeze(value);
    Type *words = FixedVectorType::get(builder.getInt32Ty(), totalWidth / 32);
    Value *copy =
        createOpaqueCopy(builder, builder.CreateBitCast(value, words));
    return builder.CreateBitCast(copy, type);
  }
  Intrinsic::ID move = width <= 16   ? Intrinsic::nvvm_move_i16
                       : width <= 32 ? Intrinsic::nvvm_move_i32
                                     : Intrinsic::nvvm_move_i64;
  Type *registerType = builder.getIntNTy(bit_ceil(std::max(width, 16U)));
  return createForEachLane(builder, type, value, [&](ArrayRef<Value *> lane) {
    Value *extended = builder.CreateZExt(lane[0], registerType);
    return builder.CreateTrunc(builder.CreateIntrinsic(move, extended),
                               lane[0]->getType());
  });
}

Value *
nvptx::createForEachLane(IRBuilderBase &builder, Type *resultType,
                         ArrayRef<Value *> operands,
                         function_ref<Value *(ArrayRef<Value *>)> createLane) {
  auto *vectorType = dyn_cast<FixedVectorType>(resultType);
  if (!vectorType)
    return createLane(operands);
  Value *result = PoisonValue::get(vectorType);
  for (unsigned index : seq(vectorType->getNumElements())) {
    SmallVector<Value *, 3> lane;
    for (Value *operand : operands)
      lane.push_back(operand->getType()->isVectorTy()
                         ? builder.CreateExtractElement(operand, index)
                         : operand);
    result = builder.CreateInsertElement(result, createLane(lane), index);
  }
  return result;
}

Type *nvptx::getBitsType(Type *type) {
  return type->getWithNewType(
      IntegerType::get(type->getContext(), type->getScalarSizeInBits()));
}

void nvptx::diagnoseVariable(GlobalVariable &variable, const Twine &message,
                             DiagnosticSeverity severity) {
  Value *user = &variable;
  do
    user = user->use_empty() ? nullptr : user->user_back();
  while (isa_and_present<ConstantExpr>(user));
  if (auto *instruction = dyn_cast_if_present<Instruction>(user))
    variable.getContext().diagnose(
        DiagnosticInfoGeneric(instruction, message, severity));
  else
    variable.getContext().diagnose(DiagnosticInfoGeneric(message, severity));
}

bool nvptx::flushesSubnormals(const Function &function) {
  return function.getDenormalMode(APFloat::IEEEsingle()).Output ==
         DenormalMode::PreserveSign;
}

SmallVector<Value *> nvptx::findBaseObjects(Value *pointer) {
  SmallVector<Value *> objects;
  SmallSetVector<Value *, 8> worklist;
  worklist.insert(pointer);
  for (size_t i = 0; i < worklist.size(); ++i) {
    Value *base = getUnderlyingObject(worklist[i], /*MaxLookup=*/32);
    auto *member = dyn_cast<ExtractValueInst>(base);
    Value *inserted = member ? FindInsertedValue(member->getAggregateOperand(),
                                                 member->getIndices())
                             : nullptr;
    if (inserted)
      worklist.insert(inserted);
    else if (auto *phi = dyn_cast<PHINode>(base))
      worklist.insert_range(phi->incoming_values());
    else if (auto *select = dyn_cast<SelectInst>(base))
      worklist.insert_range(drop_begin(select->operands()));
    else
      objects.push_back(base);
  }
  return objects;
}

/// Returns whether `value` is a kernel's parameter or a member of one. The host
/// can only supply pointers to global memory.
static bool isSuppliedByHost(Value *value) {
  auto *load = dyn_cast<LoadInst>(value);
  auto *argument = dyn_cast<Argument>(
      load ? getUnderlyingObject(load->getPointerOperand()) : value);
  if (!argument || !argument->getParent()->hasKernelCallingConv())
    return false;
  return load ? argument->hasByValAttr() && argument->onlyReadsMemory()
              : !argument->hasByValAttr();
}

static unsigned getObjectAddressSpace(Value *object) {
  if (unsigned space = object->getType()->getPointerAddressSpace())
    return space;
  auto *argument = dyn_cast<Argument>(object);
  if (isa<AllocaInst>(object) ||
      (argument && argument->hasByValAttr() &&
       !argument->getParent()->hasKernelCallingConv()))
    return NVPTXAS::ADDRESS_SPACE_LOCAL;
  if (auto *cast = dyn_cast<IntToPtrInst>(object))
    object = cast->getOperand(0);
  return isa<GlobalVariable>(object) || isSuppliedByHost(object)
             ? NVPTXAS::ADDRESS_SPACE_GLOBAL
             : NVPTXAS::ADDRESS_SPACE_GENERIC;
}

unsigned nvptx::inferAddressSpace(Value *pointer) {
  if (unsigned space = pointer->getType()->getPointerAddressSpace())
    return space;
  auto spaces = map_to_vector(findBaseObjects(pointer), getObjectAddressSpace);
  return !spaces.empty() && all_equal(spaces)
             ? spaces.front()
             : unsigned(NVPTXAS::ADDRESS_SPACE_GENERIC);
}

SmallVector<Use *> nvptx::findDerivedUses(Value *pointer) {
  SmallVector<Use *> uses;
  SmallSetVector<Value *, 8> worklist;
  worklist.insert(pointer);
  for (size_t i = 0; i < worklist.size(); ++i) {
    for (Use &use : worklist[i]->uses()) {
      uses.push_back(&use);
      User *user = use.getUser();
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst,
              FreezeInst, InsertValueInst, ExtractValueInst>(user) &&
          !user->getType()->isIntegerTy())
        worklist.insert(user);
    }
  }
  return uses;
}

bool nvptx::isStoredValue(const Use &use) {
  return isa<StoreInst>(use.getUser()) &&
         use.getOperandNo() != StoreInst::getPointerOperandIndex();
}

bool nvptx::containsType(Type *type, function_ref<bool(Type *)> predicate) {
  return predicate(type) || (type->isAggregateType() &&
                             any_of(type->subtypes(), [&](Type *member) {
                               return containsType(member, predicate);
                             }));
}

bool nvptx::hasIrregularWidth(Type *type, const DataLayout &layout) {
  Type *scalar = type->getScalarType();
  return scalar->isIntegerTy() && !type->isIntegerTy(1) &&
         scalar->getIntegerBitWidth() != layout.getTypeAllocSizeInBits(scalar);
}
