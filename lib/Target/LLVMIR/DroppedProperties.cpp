//===- DroppedProperties.cpp - What the LLVM dialect lacks ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Records what the import drops, and restores it after the export. Of
//
//   @counter = thread_local(initialexec) global i32 0, code_model "large"
//   define swiftcc void @f(ptr swiftself %self) prefix i32 1
//
// the dialect loses the TLS model, the code model, `swiftself` and the prefix.
//
// WORKAROUND(translation-dropped-properties, unreported): The round trip
// through MLIR drops these properties without a diagnostic.

#include "GpuSafe/Target/LLVMIR/DroppedProperties.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Prefix and prologue data are recorded as metadata of these kinds, so that
/// the symbols in them are remapped with the rest.
static constexpr StringLiteral prefixDataKind = "gpusafe.prefix";
static constexpr StringLiteral prologueDataKind = "gpusafe.prologue";

bool gpusafe::isRepresentableConvention(llvm::CallingConv::ID id) {
  return LLVM::cconv::symbolizeCConv(id).has_value();
}

/// These kinds refer to other nodes or to functions, which import has renewed.
static bool isSelfContainedKind(unsigned kind) {
  using Context = llvm::LLVMContext;
  return !llvm::is_contained(
      {Context::MD_access_group, Context::MD_alias_scope, Context::MD_callees,
       Context::MD_DIAssignID, Context::MD_loop,
       Context::MD_mem_parallel_loop_access, Context::MD_noalias},
      kind);
}

/// Returns `exported` with each attribute of `source` whose kind it lacks. One
/// that it has may name a struct type that the export has renewed.
static llvm::AttributeSet addMissingAttributes(llvm::LLVMContext &context,
                                               llvm::AttributeSet exported,
                                               llvm::AttributeSet source) {
  return source.addAttributes(context, exported);
}

/// Returns `exported` with the missing attributes of `count` parameters.
static llvm::AttributeList
addMissingParameterAttributes(llvm::LLVMContext &context,
                              llvm::AttributeList exported,
                              llvm::AttributeList source, unsigned count) {
  SmallVector<llvm::AttributeSet> parameters;
  for (unsigned index : llvm::seq(count)) {
    // A repair may have made inactive threads pass poison.
    llvm::AttributeSet missing = source.getParamAttrs(index).removeAttribute(
        context, llvm::Attribute::NoUndef);
    parameters.push_back(
        addMissingAttributes(context, exported.getParamAttrs(index), missing));
  }
  return llvm::AttributeList::get(context, exported.getFnAttrs(),
                                  exported.getRetAttrs(), parameters);
}

InstructionProperties::InstructionProperties(const llvm::Instruction &source)
    : opcode(source.getOpcode()) {
  source.getAllMetadataOtherThanDebugLoc(metadata);
  if (const auto *alloca = dyn_cast<llvm::AllocaInst>(&source)) {
    alignment = alloca->getAlign();
    isSwiftError = alloca->isSwiftError();
  }
  const auto *call = dyn_cast<llvm::CallBase>(&source);
  if (!call)
    return;
  const auto *assembly = dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
  isUnwindingAssembly = assembly && assembly->canThrow();
  convention = call->getCallingConv();
  argumentCount = call->arg_size();
  type = call->getFunctionType();
  attributes = call->getAttributes();
}

void InstructionProperties::restoreCall(llvm::CallBase &call) const {
  llvm::LLVMContext &context = call.getContext();
  if (!isRepresentableConvention(convention))
    call.setCallingConv(convention);
  if (auto *assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
      assembly && isUnwindingAssembly)
    call.setCalledOperand(llvm::InlineAsm::get(
        assembly->getFunctionType(), assembly->getAsmString(),
        assembly->getConstraintString(), assembly->hasSideEffects(),
        assembly->isAlignStack(), assembly->getDialect(), /*canThrow=*/true));
  call.setAttributes(call.getAttributes().addFnAttributes(
      context, llvm::AttrBuilder(context, attributes.getFnAttrs())));
  if (call.getType() == type->getReturnType())
    call.addRetAttrs(llvm::AttrBuilder(context, attributes.getRetAttrs()));
  if (call.arg_size() == argumentCount)
    call.setAttributes(addMissingParameterAttributes(
        context, call.getAttributes(), attributes, argumentCount));
}

void InstructionProperties::restore(llvm::Instruction &exported) const {
  if (exported.getOpcode() != opcode)
    return;
  for (auto [kind, node] : metadata)
    if (isSelfContainedKind(kind) && !exported.hasMetadata(kind))
      exported.setMetadata(kind, node);
  if (auto *alloca = dyn_cast<llvm::AllocaInst>(&exported)) {
    alloca->setAlignment(std::max(alloca->getAlign(), alignment));
    alloca->setSwiftError(isSwiftError);
  }
  if (auto *call = dyn_cast<llvm::CallBase>(&exported))
    restoreCall(*call);
}

static void copyGlobalProperties(const llvm::GlobalValue &from,
                                 llvm::GlobalValue &to) {
  to.setThreadLocalMode(from.getThreadLocalMode());
  if (!to.hasLocalLinkage())
    to.setDLLStorageClass(from.getDLLStorageClass());
  if (from.isDSOLocal())
    to.setDSOLocal(true);
  if (from.hasPartition())
    to.setPartition(from.getPartition());
  if (from.hasSanitizerMetadata())
    to.setSanitizerMetadata(from.getSanitizerMetadata());
  auto *object = dyn_cast<llvm::GlobalObject>(&to);
  if (object && isa<llvm::GlobalObject>(from) && from.hasSection())
    object->setSection(from.getSection());
  const auto *variable = dyn_cast<llvm::GlobalVariable>(&from);
  auto *copy = dyn_cast<llvm::GlobalVariable>(&to);
  if (variable && copy && variable->getCodeModel())
    copy->setCodeModel(*variable->getCodeModel());
}

/// Copies the attachments of `from` whose kinds `to` lacks.
static void copyAttachments(const llvm::GlobalObject &from,
                            llvm::GlobalObject &to, llvm::ValueMapper &mapper) {
  SmallVector<std::pair<unsigned, llvm::MDNode *>> attached;
  from.getAllMetadata(attached);
  llvm::erase_if(attached, [&](const auto &entry) {
    return entry.first == llvm::LLVMContext::MD_dbg ||
           to.hasMetadata(entry.first);
  });
  for (auto [kind, node] : attached)
    to.addMetadata(kind, *mapper.mapMDNode(*node));
}

/// The import keeps only strings and 32 bits of an integer.
static void copyModuleFlags(const llvm::Module &from, llvm::Module &to,
                            llvm::ValueMapper &mapper) {
  SmallVector<llvm::Module::ModuleFlagEntry> flags;
  from.getModuleFlagsMetadata(flags);
  for (auto [behavior, key, value] : flags) {
    auto *integer = llvm::mdconst::dyn_extract<llvm::ConstantInt>(value);
    if (behavior == llvm::Module::Require)
      to.addModuleFlag(behavior, key->getString(), mapper.mapMetadata(*value));
    else if (!to.getModuleFlag(key->getString()) ||
             (integer && integer->getBitWidth() != 32))
      to.setModuleFlag(behavior, key->getString(), mapper.mapMetadata(*value));
  }
}

/// Copies the properties of `from` to `to`, and those of each global value to
/// the one of the same name. A reference to a global value that `to` lacks
/// becomes null.
static void copyModuleProperties(const llvm::Module &from, llvm::Module &to) {
  llvm::ValueToValueMapTy map;
  for (const llvm::GlobalValue &global : from.global_values())
    if (llvm::GlobalValue *copy = to.getNamedValue(global.getName()))
      map[&global] = copy;
  llvm::ValueMapper mapper(map, llvm::RF_NullMapMissingGlobalValues);
  copyModuleFlags(from, to, mapper);
  for (const llvm::NamedMDNode &list : from.named_metadata()) {
    if (list.getName() == "llvm.dbg.cu" ||
        &list == from.getModuleFlagsMetadata())
      continue;
    llvm::NamedMDNode *copy = to.getOrInsertNamedMetadata(list.getName());
    DenseSet<llvm::MDNode *> present(copy->op_begin(), copy->op_end());
    for (const llvm::MDNode *node : list.operands())
      if (llvm::MDNode *mapped = mapper.mapMDNode(*node);
          !present.contains(mapped))
        copy->addOperand(mapped);
  }
  for (const llvm::GlobalValue &global : from.global_values()) {
    llvm::GlobalValue *copy = to.getNamedValue(global.getName());
    if (!copy)
      continue;
    copyGlobalProperties(global, *copy);
    if (isa<llvm::GlobalObject>(global) && isa<llvm::GlobalObject>(copy))
      copyAttachments(cast<llvm::GlobalObject>(global),
                      *cast<llvm::GlobalObject>(copy), mapper);
  }
}

ModuleProperties::ModuleProperties(llvm::Module &source)
    : placeholders("", source.getContext()) {
  for (llvm::GlobalValue &global : source.global_values())
    placeholders.insertGlobalVariable(new llvm::GlobalVariable(
        global.getType(), /*isConstant=*/false,
        llvm::GlobalValue::ExternalLinkage, nullptr, global.getName(),
        llvm::GlobalValue::NotThreadLocal, global.getAddressSpace()));
  for (llvm::Function &function : source) {
    signatures[function.getName()] = {function.getAttributes(),
                                      function.arg_size(),
                                      function.getCallingConv()};
    auto attachData = [&](StringRef kind, llvm::Constant *data) {
      function.setMetadata(
          kind,
          llvm::MDNode::get(getContext(), llvm::ConstantAsMetadata::get(data)));
    };
    if (function.hasPrefixData())
      attachData(prefixDataKind, function.getPrefixData());
    if (function.hasPrologueData())
      attachData(prologueDataKind, function.getPrologueData());
  }
  copyModuleProperties(source, placeholders);
}

/// Moves the metadata of `kind` to the operand that `setData` sets.
static LogicalResult
restoreFunctionData(llvm::Function &function, StringRef kind,
                    void (llvm::Function::*setData)(llvm::Constant *),
                    Location loc) {
  llvm::MDNode *node = function.getMetadata(kind);
  if (!node)
    return success();
  auto *data =
      llvm::mdconst::extract_or_null<llvm::Constant>(node->getOperand(0));
  if (!data)
    return emitError(loc, "cannot keep the ")
           << kind.split('.').second << " data of '" << function.getName().str()
           << "', which refers to a symbol that is not compiled with it";
  (function.*setData)(data);
  function.setMetadata(kind, nullptr);
  return success();
}

LogicalResult ModuleProperties::restore(llvm::Module &exported,
                                        Location loc) const {
  copyModuleProperties(placeholders, exported);
  llvm::LLVMContext &context = getContext();
  for (llvm::Function &function : exported) {
    auto found = signatures.find(function.getName());
    if (found == signatures.end() || function.isIntrinsic() ||
        found->second.parameterCount != function.arg_size())
      continue;
    auto [attributes, parameterCount, convention] = found->second;
    if (!isRepresentableConvention(convention))
      function.setCallingConv(convention);
    function.setAttributes(addMissingParameterAttributes(
        context, function.getAttributes(), attributes, parameterCount));
    function.addRetAttrs(llvm::AttrBuilder(context, attributes.getRetAttrs()));
    if (failed(restoreFunctionData(function, prefixDataKind,
                                   &llvm::Function::setPrefixData, loc)) ||
        failed(restoreFunctionData(function, prologueDataKind,
                                   &llvm::Function::setPrologueData, loc)))
      return failure();
  }
  return success();
}

void ModuleProperties::restoreAsAttributes(ModuleOp module) const {
  StringRef name = NVVM::NVVMDialect::getGridConstantAttrName();
  auto unit = UnitAttr::get(module.getContext());
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    llvm::AttributeList attributes =
        signatures.lookup(function.getName()).attributes;
    for (unsigned index : llvm::seq(function.getNumArguments())) {
      if (!attributes.hasParamAttr(index, name) ||
          function.getCConv() != LLVM::CConv::PTX_Kernel)
        continue;
      module.getContext()->loadDialect<NVVM::NVVMDialect>();
      function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), unit);
      function.setArgAttr(index, name, unit);
    }
  }
}
