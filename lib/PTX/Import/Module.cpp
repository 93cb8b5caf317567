//===- Module.cpp - Imports the symbols of a PTX file ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each function becomes an `llvm.func`. For example,
//
//   .entry scale(.param .u64 .ptr p, .param .u32 n, .param .b8 s[12])
//
// takes `(!llvm.ptr, i32, !llvm.ptr {llvm.byval = !llvm.array<12 x i8>})`.

#include "GpuSafe/Support/Debug.h"
#include "Importer.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

bool ptx::isAggregate(const Variable &variable) {
  return !variable.dimensions.empty() || variable.vectorLength > 1;
}

uint64_t ptx::getAlignment(const Variable &variable) {
  return std::max({variable.alignment, 1U,
                   variable.typeBitWidth / 8 * variable.vectorLength});
}

ModuleImporter::ModuleImporter(const Module &syntax, StringAttr fileName)
    : syntax(syntax), fileName(fileName),
      module(ModuleOp::create(FileLineColLoc::get(fileName, 0, 0))),
      builder(module->getBodyRegion()) {
  for (const SourceFile &file : syntax.files)
    sourceFiles[file.index] = builder.getStringAttr(file.path);
}

Location ModuleImporter::getLocation(Position position) const {
  return FileLineColLoc::get(fileName, position.line, position.column);
}

Location ModuleImporter::getLocation(const DebugLocation *debugLocation,
                                     Position position) {
  // MLIR walks nested locations recursively.
  constexpr size_t maxFrames = 64;
  auto [entry, isNew] = debugLocations.try_emplace(debugLocation);
  if (isNew) {
    SmallVector<const DebugLocation *> frames;
    for (const DebugLocation *frame = debugLocation;
         frame && frames.size() < maxFrames; frame = frame->inlinedAt)
      frames.push_back(frame);
    LocationAttr &result = entry->second;
    for (const DebugLocation *frame : llvm::reverse(frames)) {
      StringAttr file = sourceFiles.lookup(frame->fileIndex);
      if (!file || !frame->position.line)
        continue;
      Location inner = FileLineColLoc::get(file, frame->position.line,
                                           frame->position.column);
      // The inliner names the callee in the same way.
      if (result && !frame->functionName.empty())
        result = FusedLoc::get(
            builder.getContext(), ArrayRef<Location>(result),
            FlatSymbolRefAttr::get(builder.getContext(), frame->functionName));
      result = result ? Location(CallSiteLoc::get(inner, result)) : inner;
    }
  }
  return entry->second ? Location(entry->second) : getLocation(position);
}

LLVM::LLVMFunctionType
ModuleImporter::getFunctionType(ArrayRef<Variable> results,
                                ArrayRef<Variable> parameters, bool isKernel) {
  MLIRContext *context = builder.getContext();
  SmallVector<Type> parameterTypes, resultTypes;
  for (const Variable &parameter : parameters) {
    // Only a kernel keeps its float types, for the conversion of its arguments.
    // A call and its callee may spell the same bits differently.
    if (isAggregate(parameter) || (isKernel && parameter.isPointer))
      parameterTypes.push_back(LLVM::LLVMPointerType::get(context));
    else if (isKernel && parameter.type == "f16")
      parameterTypes.push_back(builder.getF16Type());
    else if (isKernel && parameter.type == "f32")
      parameterTypes.push_back(builder.getF32Type());
    else if (isKernel && parameter.type == "f64")
      parameterTypes.push_back(builder.getF64Type());
    else
      parameterTypes.push_back(builder.getIntegerType(parameter.typeBitWidth));
  }
  for (const Variable &result : results) {
    uint64_t size = result.getSizeInBytes(), wordSize = size % 4 ? 1 : 4;
    if (isAggregate(result))
      resultTypes.push_back(LLVM::LLVMArrayType::get(
          builder.getIntegerType(8 * wordSize), size / wordSize));
    else
      resultTypes.push_back(builder.getIntegerType(result.typeBitWidth));
  }
  Type resultType = LLVM::LLVMVoidType::get(context);
  if (!resultTypes.empty())
    resultType = resultTypes.size() == 1
                     ? resultTypes.front()
                     : LLVM::LLVMStructType::getLiteral(context, resultTypes);
  return LLVM::LLVMFunctionType::get(resultType, parameterTypes);
}

/// Translates the directives of `function` to the attributes of `op`.
static void setLaunchAttributes(const Function &function, LLVM::LLVMFuncOp op) {
  Builder builder(op);
  for (auto [directiveName, attrName] :
       {std::pair("maxntid", "nvvm.maxntid"),
        std::pair("reqntid", "nvvm.reqntid"),
        std::pair("reqnctapercluster", "nvvm.cluster_dim")})
    if (const FunctionDirective *directive =
            function.findDirective(directiveName);
        directive && !directive->values.empty())
      op->setAttr(attrName, builder.getDenseI32ArrayAttr(
                                SmallVector<int32_t>(directive->values)));
  if (const FunctionDirective *limit = function.findDirective("maxclusterrank");
      limit && !limit->values.empty())
    op->setAttr("nvvm.cluster_max_blocks",
                builder.getI32IntegerAttr(limit->values.front()));
  if (function.findDirective("blocksareclusters"))
    op->setAttr("nvvm.blocksareclusters", builder.getUnitAttr());
}

LLVM::LLVMFuncOp ModuleImporter::declareFunction(const Function &function) {
  bool isInternal = function.isDefinition && !function.isKernel &&
                    function.linkage == Linkage::Internal;
  auto op = LLVM::LLVMFuncOp::create(
      builder, getLocation(function.debugLocation, function.position),
      function.name,
      getFunctionType(function.results, function.parameters, function.isKernel),
      isInternal ? LLVM::Linkage::Internal : LLVM::Linkage::External,
      /*dsoLocal=*/false,
      function.isKernel ? LLVM::CConv::PTX_Kernel : LLVM::CConv::C);
  op.setConvergent(true);
  op.setTargetCpu(syntax.target);
  op->setAttr(functionAttrName, builder.getUnitAttr());
  setLaunchAttributes(function, op);

  SmallVector<DictionaryAttr> parameterAttrs;
  for (const Variable &parameter : function.parameters) {
    NamedAttrList attrs;
    // An array without a size holds variadic arguments.
    if (isAggregate(parameter) && parameter.getSizeInBytes()) {
      attrs.append(LLVM::LLVMDialect::getByValAttrName(),
                   TypeAttr::get(LLVM::LLVMArrayType::get(
                       builder.getI8Type(), parameter.getSizeInBytes())));
      attrs.append(LLVM::LLVMDialect::getAlignAttrName(),
                   builder.getI64IntegerAttr(getAlignment(parameter)));
    }
    parameterAttrs.push_back(attrs.getDictionary(builder.getContext()));
  }
  op.setAllArgAttrs(parameterAttrs);
  return op;
}

LLVM::GlobalOp ModuleImporter::declareGlobal(const Variable &variable) {
  Location loc = getLocation(variable.position);
  StateSpace space = variable.space;
  if (space == StateSpace::Register || space == StateSpace::Local ||
      space == StateSpace::Parameter || variable.parameterizedCount) {
    emitError(loc) << "the variable '" << variable.name
                   << "' is unsupported outside a function or with a count";
    return nullptr;
  }
  // Variables in different functions and scopes may have the same name.
  std::string name = variable.name.str();
  if (auto [entry, isNew] = symbolNames.try_emplace(name); !isNew)
    name += "." + std::to_string(++entry->second);
  bool isExternal = variable.linkage == Linkage::Extern;
  auto global = LLVM::GlobalOp::create(
      builder, loc,
      LLVM::LLVMArrayType::get(builder.getI8Type(), variable.getSizeInBytes()),
      /*isConstant=*/false,
      isExternal ? LLVM::Linkage::External : LLVM::Linkage::Internal, name,
      Attribute(), getAlignment(variable),
      space == StateSpace::Shared     ? SharedSpace
      : space == StateSpace::Constant ? ConstantSpace
                                      : GlobalSpace);
  global.setExternallyInitialized(space != StateSpace::Shared);
  return global;
}

LogicalResult ModuleImporter::declareSymbols() {
  // A definition takes precedence over the declarations of its name.
  auto reportRedefinition = [&](StringRef name, Position position) {
    return emitError(getLocation(position))
           << "'" << name << "' is defined twice";
  };
  llvm::MapVector<StringRef, const Function *> functions;
  for (const Function &function : syntax.functions) {
    const Function *&known = functions[function.name];
    if (known && known->isDefinition && function.isDefinition)
      return reportRedefinition(function.name, function.position);
    if (!known || function.isDefinition)
      known = &function;
  }
  llvm::MapVector<StringRef, const Variable *> variables;
  for (const Variable &variable : syntax.variables) {
    const Variable *&known = variables[variable.name];
    bool isDefinition = variable.linkage != Linkage::Extern;
    if (functions.contains(variable.name) ||
        (known && known->linkage != Linkage::Extern && isDefinition))
      return reportRedefinition(variable.name, variable.position);
    if (!known || isDefinition)
      known = &variable;
  }

  for (auto [name, variable] : variables) {
    LLVM::GlobalOp global = declareGlobal(*variable);
    if (!global)
      return failure();
    symbols.insert({name, {Binding::Memory, variable, {}, global}});
  }
  for (auto [name, function] : functions) {
    symbolNames.try_emplace(name);
    symbols.insert(
        {name,
         {Binding::Callee, nullptr, {}, declareFunction(*function), function}});
  }
  for (const Alias &alias : syntax.aliases) {
    auto aliasee = symbols.find(alias.aliasee);
    if (aliasee == symbols.end() || aliasee->second.kind != Binding::Callee)
      return emitError(getLocation(alias.position))
             << "'" << alias.aliasee << "' is not a declared function";
    const Function *declaration = functions.lookup(alias.name);
    if (variables.contains(alias.name) ||
        (declaration && declaration->isDefinition))
      return reportRedefinition(alias.name, alias.position);
    Binding binding = aliasee->second;
    symbols.insert_or_assign(alias.name, binding);
  }
  for (auto [name, variable] : variables)
    if (failed(initializeGlobal(cast<LLVM::GlobalOp>(symbols.at(name).symbol),
                                *variable)))
      return failure();
  return success();
}

OwningOpRef<ModuleOp> ModuleImporter::importModule() {
  if (syntax.addressSize != 64) {
    emitError(module->getLoc())
        << "the address size " << syntax.addressSize
        << " is unsupported; expected '.address_size 64'";
    return nullptr;
  }
  module.get()->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                        builder.getStringAttr("nvptx64-nvidia-cuda"));
  if (failed(declareSymbols()))
    return nullptr;
  for (const Function &function : syntax.functions) {
    const Binding &binding = symbols.at(function.name);
    if (!function.isDefinition)
      continue;
    GPUSAFE_DEBUG("parser") << "importing " << function.name << ": "
                            << function.body.size() << " statements";
    BodyImporter importer(cast<LLVM::LLVMFuncOp>(binding.symbol), this,
                          /*assembly=*/nullptr);
    if (failed(importer.importFunction(function)))
      return nullptr;
  }
  return std::move(module);
}

OwningOpRef<ModuleOp> ptx::importModule(const Module &syntax,
                                        StringAttr fileName) {
  fileName.getContext()->getOrLoadDialect<LLVM::LLVMDialect>();
  return ModuleImporter(syntax, fileName).importModule();
}

FailureOr<ImportedAssembly> ptx::importAssembly(ArrayRef<Statement> statements,
                                                const AssemblyContext &context,
                                                Location loc) {
  OpBuilder builder(loc.getContext());
  auto function = LLVM::LLVMFuncOp::create(
      builder, loc, "asm",
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(loc.getContext()),
                                  context.operandTypes));
  ImportedAssembly result = {function.getOperation(), {}};
  if (failed(BodyImporter(function, /*module=*/nullptr, &context)
                 .importAssembly(statements, result)))
    return failure();
  return result;
}
