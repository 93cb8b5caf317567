//===- LegalizeMemory.cpp - Typed access chains for all of memory ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's pointers are untyped addresses, and SPIR-V's are paths through the
// type of a variable. Each access is resolved to a variable and a byte offset,
// and rebuilt as a path. If some access of a variable has no such path, or
// Vulkan would not accept the variable's layout, the variable is *flattened*:
// it becomes an array of scalars with the same bytes.
//
//   @tile = global [8 x [8 x float]]
//   %row = getelementptr [8 x float], ptr @tile, i32 %i
//   %p = getelementptr float, ptr %row, i32 %j      ; %j may exceed 7
//     becomes
//   @tile = global [64 x float]
//   %p = getelementptr [64 x float], ptr @tile, i32 0, i32 add(mul(%i, 8), %j)

#include "AccessChains.h"
#include "BlockLayout.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/Module.h"

#include <numeric>

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numFlattenedVariables, "spirv",
                  "Number of variables flattened");

namespace {
struct ResolvedPointer {
  /// An alloca, a global variable, the handle of a buffer, or another value
  /// whose accesses cannot be rewritten. Null for conflicting bases.
  Value *base;
  ByteOffset offset;
};

/// Resolves pointers. A phi or a select of pointers becomes one of offsets.
class PointerResolver {
public:
  ResolvedPointer resolve(Value *pointer, Instruction &user) {
    ResolvedPointer resolved = resolveBase(stripOffsets(pointer), user);
    resolved.offset = resolved.offset + computeOffset(pointer, user);
    return resolved;
  }

private:
  ResolvedPointer resolveBase(Value *base, Instruction &user) {
    if (isa<PHINode, SelectInst>(base)) {
      if (!merges.contains(base))
        resolveMerges(cast<Instruction>(base));
      return merges.at(base);
    }
    if (!isBufferPointer(base))
      return {base, {}};
    Value *handle = cast<CallInst>(base)->getArgOperand(0);
    Value *index = cast<CallInst>(base)->getArgOperand(1);
    Type *type = cast<TargetExtType>(handle->getType())->getTypeParameter(0);
    const DataLayout &layout = user.getDataLayout();
    IRBuilder<> builder(&user);
    ByteOffset offset;
    if (type->isArrayTy()) {
      // As in the back end and in HLSL, vectors of three have no padding here.
      Type *element = type->getArrayElementType();
      offset.addIndex(builder, index,
                      element->isVectorTy() ? layout.getTypeStoreSize(element)
                                            : layout.getTypeAllocSize(element));
      return {handle, offset};
    }
    auto *structure = dyn_cast<StructType>(type);
    if (!structure)
      return {nullptr, {}};
    // The index is not a constant if it comes from a merge of pointers.
    Value *memberOffset = builder.getInt32(0);
    for (auto [member, start] :
         enumerate(layout.getStructLayout(structure)->getMemberOffsets()))
      if (start.isNonZero())
        memberOffset = builder.CreateSelect(
            builder.CreateICmpEQ(index, builder.getInt32(member)),
            builder.getInt32(start), memberOffset);
    offset.addIndex(builder, memberOffset, 1);
    return {handle, offset};
  }

  static MutableArrayRef<Use> getChoices(Instruction *merge) {
    return MutableArrayRef(merge->op_begin(), merge->op_end())
        .drop_front(isa<SelectInst>(merge));
  }

  static Instruction &getInsertionPoint(Use &choice) {
    auto *phi = dyn_cast<PHINode>(choice.getUser());
    return phi ? *phi->getIncomingBlock(choice)->getTerminator()
               : *cast<Instruction>(choice.getUser());
  }

  /// Resolves `first` and the unresolved merges that it depends on. Their
  /// offsets count multiples of one common divisor.
  void resolveMerges(Instruction *first) {
    SetVector<Instruction *> web;
    web.insert(first);
    SmallPtrSet<Value *, 2> bases;
    uint64_t divisor = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): the loop adds merges.
    for (size_t i = 0; i < web.size(); ++i) {
      for (Use &choice : getChoices(web[i])) {
        Value *base = stripOffsets(choice);
        Instruction &user = getInsertionPoint(choice);
        if (isa<PHINode, SelectInst>(base) && !merges.contains(base)) {
          web.insert(cast<Instruction>(base));
          divisor = std::gcd(divisor, computeOffset(choice, user).getDivisor());
        } else if (!isa<UndefValue>(base)) {
          ResolvedPointer resolved = resolve(choice, user);
          bases.insert(resolved.base);
          divisor = std::gcd(divisor, resolved.offset.getDivisor());
        }
      }
    }
    Value *base = bases.size() == 1 ? *bases.begin() : nullptr;
    if (!base || !divisor) {
      for (Instruction *merge : web)
        merges[merge] = {base, {}};
      return;
    }

    Type *indexType = Type::getInt32Ty(first->getContext());
    for (Instruction *merge : web) {
      Instruction *copy = merge->clone();
      copy->mutateType(indexType);
      copy->dropUnknownNonDebugMetadata();
      copy->insertBefore(merge->getIterator());
      merges[merge] = {base, ByteOffset::getVariable(copy) * divisor};
    }
    for (Instruction *merge : web) {
      auto *copy =
          cast<Instruction>(merges[merge].offset.terms.front().variable);
      // A phi must have one value for each predecessor.
      DenseMap<std::pair<Value *, Instruction *>, Value *> indices;
      for (Use &choice : getChoices(copy)) {
        Instruction &user = getInsertionPoint(choice);
        IRBuilder<> builder(&user);
        Value *&index = indices[{choice, &user}];
        if (!index)
          index = resolve(choice, user).offset.emitQuotient(builder, divisor);
        choice.set(index);
      }
    }
  }

  DenseMap<Value *, ResolvedPointer> merges;
};

/// An alloca, a global variable or a binding.
struct Variable {
  /// The variable itself, or all the handles of the binding.
  SmallSetVector<Value *, 2> bases;
  SmallVector<VariableAccess, 0> accesses;
  /// Whether a pointer into it is passed to a call, which relies on its type.
  bool isEscaped = false;
};

class MemoryLegalizer {
public:
  explicit MemoryLegalizer(Module &module)
      : module(module), layout(module.getDataLayout()) {}

  void run() {
    for (Function &function : module)
      for (Instruction *instruction :
           to_vector(make_pointer_range(instructions(function))))
        visitInstruction(*instruction);
    // Rewriting a load replaces it, and it may be a term of another offset.
    SmallVector<FreezeInst *> copies;
    for (Variable &variable : make_second_range(variables)) {
      for (VariableAccess &access : variable.accesses) {
        for (ByteOffset::Term &term : access.offset.terms) {
          if (!isa<LoadInst>(term.variable))
            continue;
          copies.push_back(new FreezeInst(term.variable, "",
                                          access.instruction->getIterator()));
          term.variable = copies.back();
        }
      }
    }
    for (Variable &variable : make_second_range(variables))
      if (!variable.isEscaped && !variable.accesses.empty())
        legalizeVariable(variable);
    for (FreezeInst *copy : copies) {
      copy->replaceAllUsesWith(copy->getOperand(0));
      copy->eraseFromParent();
    }
  }

private:
  /// Returns null if `base` is not one whose type is known.
  Variable *getVariable(Value *base) {
    if (!base || (!isa<AllocaInst, GlobalVariable>(base) && !isBinding(base)))
      return nullptr;
    Variable &variable =
        variables[isBinding(base) ? getBindingKey(*cast<CallInst>(base))
                                  : BindingKey{0, base, nullptr}];
    variable.bases.insert(base);
    return &variable;
  }

  void visitInstruction(Instruction &instruction) {
    if (Use *pointer = getAccessedPointer(instruction))
      return visitAccess(instruction, *pointer);
    auto *comparison = dyn_cast<ICmpInst>(&instruction);
    if (comparison && comparison->getOperand(0)->getType()->isPointerTy())
      return visitComparison(*comparison);
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call || isBinding(call))
      return;
    for (Value *argument : call->args())
      if (argument->getType()->isPointerTy())
        if (Variable *variable =
                getVariable(resolver.resolve(argument, *call).base))
          variable->isEscaped = true;
  }

  void visitAccess(Instruction &access, Value *pointer) {
    if (isTexelPointer(stripOffsets(pointer)))
      return;
    Type *type = access.getAccessType();
    if (type->isPtrOrPtrVectorTy())
      return reportUnsupported(access, "memory cannot hold a logical pointer");
    if (access.isAtomic() && !type->isIntegerTy(32) && !type->isIntegerTy(64))
      return reportUnsupported(access,
                               "an atomic must have 32 or 64 bits, not " +
                                   Twine(layout.getTypeSizeInBits(type)));
    auto [base, offset] = resolver.resolve(pointer, access);
    if (Variable *variable = getVariable(base)) {
      variable->accesses.push_back({&access, base, offset});
      variable->isEscaped |= type->isTargetExtTy();
    } else if (!isa_and_present<Argument, CallInst>(base) ||
               isTexelPointer(base)) {
      reportUnsupported(access, "the variable or the binding that its pointer "
                                "refers to is not known at compile time");
    }
  }

  void visitComparison(ICmpInst &comparison) {
    auto [leftBase, leftOffset] =
        resolver.resolve(comparison.getOperand(0), comparison);
    auto [rightBase, rightOffset] =
        resolver.resolve(comparison.getOperand(1), comparison);
    auto isKnown = [&](Value *base) {
      return getVariable(base) || isa_and_present<ConstantPointerNull>(base);
    };
    if (!isKnown(leftBase) || !isKnown(rightBase))
      return reportUnsupported(comparison, "a logical pointer has no address");
    // Variables are laid out in the order in which they were found, after null.
    IRBuilder<> builder(&comparison);
    auto getRank = [&](Value *base) -> Value * {
      Variable *variable = getVariable(base);
      auto *entry = find_if(variables, [&](auto &candidate) {
        return &candidate.second == variable;
      });
      return builder.getInt32(variable ? entry - variables.begin() + 1 : 0);
    };
    CmpInst::Predicate predicate = comparison.getSignedPredicate();
    Value *leftRank = getRank(leftBase), *rightRank = getRank(rightBase);
    if (leftRank == rightRank && isBinding(leftBase)) {
      leftRank = cast<CallInst>(leftBase)->getArgOperand(bindingElementIndex);
      rightRank = cast<CallInst>(rightBase)->getArgOperand(bindingElementIndex);
    }
    Value *left = leftOffset.emitQuotient(builder, 1);
    Value *right = rightOffset.emitQuotient(builder, 1);
    Value *byOffset = builder.CreateICmp(predicate, left, right);
    Value *byRank = builder.CreateICmp(predicate, leftRank, rightRank);
    Value *isSameBase = builder.CreateICmpEQ(leftRank, rightRank);
    comparison.replaceAllUsesWith(
        builder.CreateSelect(isSameBase, byOffset, byRank));
  }

  /// Returns null for an alloca whose size is not constant.
  static Type *getVariableType(Value *base) {
    if (auto *global = dyn_cast<GlobalVariable>(base))
      return global->getValueType();
    auto *slot = dyn_cast<AllocaInst>(base);
    if (!slot)
      return cast<TargetExtType>(base->getType())->getTypeParameter(0);
    if (!slot->isArrayAllocation())
      return slot->getAllocatedType();
    auto *count = dyn_cast<ConstantInt>(slot->getArraySize());
    return count
               ? ArrayType::get(slot->getAllocatedType(), count->getZExtValue())
               : nullptr;
  }

  static unsigned getAddressSpace(Value *base) {
    if (auto *handleType = dyn_cast<TargetExtType>(base->getType()))
      return getBufferAddressSpace(handleType);
    unsigned space = base->getType()->getPointerAddressSpace();
    // The optimiser creates its tables outside the shader's address spaces.
    auto *global = dyn_cast<GlobalVariable>(base);
    return global && global->hasInitializer() && space < WorkgroupSpace
               ? PrivateSpace
               : space;
  }

  /// Returns the type that replaces `type`, or null.
  Type *getFlatType(const Variable &variable, Type *type,
                    unsigned space) const {
    Type *element = selectFlatElementType(variable.accesses);
    if (!element || space == InputSpace || space == OutputSpace)
      return nullptr;
    if (space == StorageBufferSpace)
      return ArrayType::get(element, 0);
    // An array in a uniform buffer has a stride of 16.
    if (space == UniformSpace)
      element =
          FixedVectorType::get(element->getScalarSizeInBits() == 32
                                   ? element
                                   : Type::getInt32Ty(module.getContext()),
                               4);
    uint64_t size = std::max<uint64_t>(layout.getTypeAllocSize(type), 1);
    Type *array = ArrayType::get(
        element, divideCeil(size, layout.getTypeAllocSize(element)));
    return space == PushConstantSpace ? StructType::get(array) : array;
  }

  Constant *flattenInitializer(Constant *initializer, Type *flatType) const {
    if (isa<UndefValue>(initializer))
      return UndefValue::get(flatType);
    Type *element = flatType->getArrayElementType();
    SmallVector<Constant *> elements;
    for (uint64_t index : seq(flatType->getArrayNumElements())) {
      Constant *value = ConstantFoldLoadFromConst(
          initializer, element,
          APInt(64, index * layout.getTypeAllocSize(element)), layout);
      if (!value)
        return nullptr;
      elements.push_back(
          isa<UndefValue>(value) ? Constant::getNullValue(element) : value);
    }
    return ConstantArray::get(cast<ArrayType>(flatType), elements);
  }

  Value *recreateGlobal(GlobalVariable &global, Type *type, unsigned space) {
    if (type == global.getValueType() && space == global.getAddressSpace())
      return &global;
    Constant *initializer =
        global.hasInitializer() ? global.getInitializer() : nullptr;
    if (initializer && type != global.getValueType()) {
      initializer = flattenInitializer(initializer, type);
      if (!initializer)
        return nullptr;
    }
    auto *copy = new GlobalVariable(
        module, type, global.isConstant(), global.getLinkage(), initializer, "",
        &global, GlobalValue::NotThreadLocal, space);
    copy->copyAttributesFrom(&global);
    copy->copyMetadata(&global, 0);
    copy->takeName(&global);
    if (global.hasInitializer())
      global.setLinkage(GlobalValue::PrivateLinkage);
    return copy;
  }

  static Value *recreateHandle(CallInst &handle, Type *type) {
    auto *oldType = cast<TargetExtType>(handle.getType());
    auto *newType = TargetExtType::get(handle.getContext(), oldType->getName(),
                                       type, oldType->int_params());
    if (newType == oldType)
      return &handle;
    return IRBuilder<>(&handle).CreateIntrinsic(
        newType, handle.getIntrinsicID(), SmallVector<Value *>(handle.args()));
  }

  /// Returns a base like `base` for a variable of `type`, or null.
  Value *recreateBase(Value *base, Type *type, unsigned space) {
    if (auto *global = dyn_cast<GlobalVariable>(base))
      return recreateGlobal(*global, type, space);
    if (auto *slot = dyn_cast<AllocaInst>(base))
      return IRBuilder<>(&slot->getFunction()->front().front())
          .CreateAlloca(type, nullptr, slot->getName());
    return recreateHandle(*cast<CallInst>(base), type);
  }

  void legalizeVariable(Variable &variable) {
    Instruction &firstAccess = *variable.accesses.front().instruction;
    Value *firstBase = variable.bases.front();
    Type *type = getVariableType(firstBase);
    if (!type)
      return reportUnsupported(*cast<Instruction>(firstBase),
                               "the size is not a constant");
    unsigned space = getAddressSpace(firstBase);
    auto *global = dyn_cast<GlobalVariable>(firstBase);
    if (space == WorkgroupSpace && global && global->hasInitializer() &&
        !isa<UndefValue>(global->getInitializer()) &&
        !global->getInitializer()->isNullValue())
      return reportUnsupported(firstAccess,
                               "the workgroup variable '" + global->getName() +
                                   "' has an initializer other than zero");

    auto hasSameType = [&](Value *base) {
      return getVariableType(base) == type;
    };
    auto isTyped = [&](const VariableAccess &access) {
      return isTypedAccess(access, type);
    };
    // A zero scalar would become an OpConstant, where Vulkan needs
    // OpConstantNull.
    bool isZeroedScalar = space == WorkgroupSpace && !type->isAggregateType() &&
                          global && global->hasInitializer() &&
                          global->getInitializer()->isNullValue();
    bool isFlat = isZeroedScalar || !isValidVariableType(type, space, layout) ||
                  !all_of(variable.bases, hasSameType) ||
                  !all_of(variable.accesses, isTyped);
    if (isFlat)
      ++numFlattenedVariables;
    GPUSAFE_DEBUG("spirv") << (isFlat ? "flattening " : "keeping the type of ")
                           << *firstBase;
    Type *newType = isFlat ? getFlatType(variable, type, space) : type;
    DenseMap<Value *, Value *> newBases;
    for (Value *base : variable.bases) {
      newBases[base] = newType ? recreateBase(base, newType, space) : nullptr;
      if (!newBases[base])
        return reportUnsupported(
            firstAccess, "the variable of type " + getTypeName(type) +
                             " has accesses that no single SPIR-V type allows");
    }
    for (VariableAccess &access : variable.accesses) {
      access.base = newBases[access.base];
      rewriteAccess(access, newType, isFlat);
    }
  }

  Module &module;
  const DataLayout &layout;
  PointerResolver resolver;
  MapVector<BindingKey, Variable> variables;
};
} // namespace

// WORKAROUND(spirv-access-chains, llvm/llvm-project#136780): The back end drops
// the first index of a GEP, and aborts on most accesses whose type is not the
// member's.
void LegalizeMemoryPass::rewrite(Module &module) {
  MemoryLegalizer(module).run();
}
