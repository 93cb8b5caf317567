//===- UnrepresentableProperties.cpp - What MLIR text cannot hold ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Output that stays in MLIR loses the properties that the LLVM dialect lacks.
// Losing a hint, such as `nofpclass(nan)`, keeps the behavior. Losing the
// attribute in
//
//   define swiftcc ptr @get_self(ptr swiftself %self)
//
// moves the argument to another register. The attributes of parameters are
// checked against a list of those that are safe, so a new kind is an error.

#include "GpuSafe/Target/LLVMIR/DroppedProperties.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool isParameterHint(llvm::Attribute attribute) {
  using A = llvm::Attribute;
  return !attribute.isStringAttribute() &&
         llvm::is_contained({A::Alignment,
                             A::AllocAlign,
                             A::AllocatedPointer,
                             A::Captures,
                             A::DeadOnReturn,
                             A::DeadOnUnwind,
                             A::Dereferenceable,
                             A::DereferenceableOrNull,
                             A::ImmArg,
                             A::Initializes,
                             A::NoAlias,
                             A::NoExt,
                             A::NoFPClass,
                             A::NoFree,
                             A::NonNull,
                             A::NoUndef,
                             A::Range,
                             A::ReadNone,
                             A::ReadOnly,
                             A::Returned,
                             A::Writable,
                             A::WriteOnly},
                            attribute.getKindAsEnum());
}

static bool isRepresentableABIAttribute(llvm::Attribute attribute) {
  using A = llvm::Attribute;
  if (attribute.isStringAttribute())
    return attribute.getKindAsString() == "nvvm.grid_constant";
  return llvm::is_contained({A::ByRef, A::ByVal, A::ElementType, A::InAlloca,
                             A::InReg, A::Nest, A::Preallocated, A::SExt,
                             A::StackAlignment, A::StructRet, A::ZExt},
                            attribute.getKindAsEnum());
}

static std::string describeAttribute(llvm::Attribute attribute) {
  return "the attribute " + attribute.getAsString();
}

/// Checks a function or a call. With `keepsABI`, the import keeps the
/// attributes that the dialect has.
static std::string checkSignature(llvm::CallingConv::ID convention,
                                  llvm::AttributeList attributes,
                                  bool keepsABI) {
  if (!isRepresentableConvention(convention))
    return "the calling convention cc" + std::to_string(convention);
  for (unsigned index : attributes.indexes())
    if (index != llvm::AttributeList::FunctionIndex)
      for (llvm::Attribute attribute : attributes.getAttributes(index))
        if (!isParameterHint(attribute) &&
            !(keepsABI && isRepresentableABIAttribute(attribute)))
          return describeAttribute(attribute);
  return {};
}

static std::string checkCallProperties(const llvm::CallBase &call) {
  using A = llvm::Attribute;
  if (const auto *assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
    return assembly->canThrow() ? "the flag unwind of inline assembly" : "";
  if (isa<llvm::IntrinsicInst>(call))
    return {};
  const auto *callee = dyn_cast<llvm::Function>(call.getCalledOperand());
  const llvm::Function *caller = call.getFunction();
  // The caller's attributes may have the effect of `nobuiltin`.
  bool mayBeBuiltin =
      callee && callee->isDeclaration() &&
      !caller->hasFnAttribute("no-builtins") &&
      !caller->hasFnAttribute(("no-builtin-" + callee->getName()).str());
  for (A::AttrKind kind :
       {A::NoBuiltin, A::NoCfCheck, A::NoDuplicate, A::ReturnsTwice})
    if (A attribute = call.getAttributes().getFnAttr(kind);
        attribute.isValid() && !(callee && callee->hasFnAttribute(kind)) &&
        (kind != A::NoBuiltin || mayBeBuiltin))
      return describeAttribute(attribute);
  // The import drops all attributes of a call that does not match its callee.
  bool isMatching = !callee || callee->isVarArg() ||
                    callee->getFunctionType() == call.getFunctionType();
  return checkSignature(call.getCallingConv(), call.getAttributes(),
                        isMatching);
}

static std::string checkFunctionProperties(const llvm::Function &function) {
  if (function.isIntrinsic())
    return {};
  if (function.hasPrefixData())
    return "the prefix data";
  if (function.hasPrologueData())
    return "the prologue data";
  std::string property = checkSignature(
      function.getCallingConv(), function.getAttributes(), /*keepsABI=*/true);
  for (const llvm::Instruction &instruction : llvm::instructions(function)) {
    if (!property.empty())
      break;
    if (const auto *call = dyn_cast<llvm::CallBase>(&instruction))
      property = checkCallProperties(*call);
    const auto *alloca = dyn_cast<llvm::AllocaInst>(&instruction);
    if (alloca && alloca->isSwiftError())
      property = "a swifterror alloca";
    if (alloca && alloca->getAlign().value() > UINT32_MAX)
      property = "an alloca with align 4294967296";
  }
  return property;
}

static std::string checkGlobalProperties(const llvm::GlobalValue &global) {
  if (global.getThreadLocalMode() > llvm::GlobalValue::GeneralDynamicTLSModel)
    return "the thread_local model";
  if (global.getDLLStorageClass() != llvm::GlobalValue::DefaultStorageClass)
    return global.hasDLLImportStorageClass() ? "dllimport" : "dllexport";
  if (global.hasPartition())
    return "the partition";
  if (global.hasSanitizerMetadata())
    return "the sanitizer flags";
  const auto *variable = dyn_cast<llvm::GlobalVariable>(&global);
  if (variable && variable->getCodeModel())
    return "the code_model";
  if (const auto *object = dyn_cast<llvm::GlobalObject>(&global);
      object && object->hasMetadata())
    for (StringRef kind : {"absolute_symbol", "associated", "exclude",
                           "func_sanitize", "implicit.ref", "kcfi_type"})
      if (object->hasMetadata(kind))
        return "the metadata !" + kind.str();
  const auto *function = dyn_cast<llvm::Function>(&global);
  return function ? checkFunctionProperties(*function) : "";
}

std::string gpusafe::findUnrepresentableProperty(const llvm::Module &source) {
  for (const llvm::GlobalValue &global : source.global_values())
    if (std::string property = checkGlobalProperties(global); !property.empty())
      return property + " in '" + global.getName().str() + "'";
  for (StringRef name : {"llvm.embedded.objects", "llvm.printf.fmts"})
    if (source.getNamedMetadata(name))
      return "the metadata !" + name.str();
  // These make a variable a texture, a surface, a sampler or managed memory.
  if (const auto *annotations = source.getNamedMetadata("nvvm.annotations"))
    for (const llvm::MDNode *node : annotations->operands())
      if (node->getNumOperands() > 1)
        if (const auto *variable =
                llvm::mdconst::dyn_extract_or_null<llvm::GlobalVariable>(
                    node->getOperand(0)))
          return "the !nvvm.annotations of '" + variable->getName().str() + "'";
  return {};
}
