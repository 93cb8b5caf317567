//===- ModuleMerger.cpp - Merges the symbols of modules -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Resolves each name that several modules have, as a linker would, except that
// a second public definition is renamed:
//
//   gpu.module @a {                     func.func private @f_a() {...}
//     func.func private @f() {...}      gpu.func @k() kernel
//     gpu.func @k() kernel          =>
//   }                                   func.func private @f()
//   gpu.module @b {                     gpu.func @k_b() kernel
//     func.func private @f()
//     gpu.func @k() kernel
//   }
//
// All names are resolved before any op moves, so a rename affects only the uses
// in the symbol's own module.

#include "ModuleMerger.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Target/CodeGen/DeviceModule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numRenamedSymbols, "merge-modules",
                  "Number of symbols renamed");

namespace {
enum class SymbolBinding {
  /// Another module or a library defines it.
  Declaration,
  /// Other modules may refer to it.
  Public,
  /// Only its own module refers to it, and its name has no meaning outside.
  Local,
  /// An array that has the elements of every module, such as `llvm.used`.
  Appending,
};

struct ModuleSymbol {
  Operation *op;
  SourceModule *source;
  SymbolBinding binding;
};

class ModuleMerger {
public:
  ModuleMerger(MutableArrayRef<SourceModule> sources, ModuleOp destination)
      : sources(sources), destination(destination) {}
  LogicalResult run();

private:
  void collectSymbols();
  LogicalResult checkLibraries();
  LogicalResult renameSymbol(const ModuleSymbol &symbol);
  LogicalResult resolveName(ArrayRef<ModuleSymbol> sameNameSymbols);
  LogicalResult resolveComdats();
  LogicalResult mergeFlags();
  void mergeAttributes();

  MutableArrayRef<SourceModule> sources;
  ModuleOp destination;
  llvm::MapVector<StringAttr, SmallVector<ModuleSymbol, 1>> symbols;
  llvm::StringSet<> usedNames;
  /// Pairs of an appending global and the one that receives its elements. They
  /// are combined last, after every rename has reached their initializers.
  SmallVector<std::pair<LLVM::GlobalOp, LLVM::GlobalOp>> appendingGlobals;
};
} // namespace

static std::optional<LLVM::Linkage> getLinkageAttrValue(Operation *op) {
  for (StringRef name : {"linkage", "llvm.linkage"})
    if (auto linkage = op->getAttrOfType<LLVM::LinkageAttr>(name))
      return linkage.getLinkage();
  return std::nullopt;
}

static bool isWorkgroupVariable(Operation *op) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(op))
    return global.getAddrSpace() == workgroupAddressSpace;
  auto global = dyn_cast<memref::GlobalOp>(op);
  if (!global)
    return false;
  auto space =
      dyn_cast_if_present<IntegerAttr>(global.getType().getMemorySpace());
  return space ? space.getValue() == workgroupAddressSpace
               : gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
                     global.getType());
}

static SymbolBinding getSymbolBinding(Operation *op) {
  using LLVM::Linkage;
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && function.isExternal())
    return SymbolBinding::Declaration;
  if (function && isKernel(op))
    return SymbolBinding::Public;
  std::optional<Linkage> linkage = getLinkageAttrValue(op);
  if (linkage == Linkage::Appending)
    return SymbolBinding::Appending;
  if (linkage
          ? linkage == Linkage::Private || linkage == Linkage::Internal
          : isa<LLVM::ComdatOp>(op) || !cast<SymbolOpInterface>(op).isPublic())
    return SymbolBinding::Local;
  auto variable = dyn_cast<LLVM::GlobalOp>(op);
  auto buffer = dyn_cast<memref::GlobalOp>(op);
  bool isDeclared =
      variable
          ? !variable.getValue() && !variable.getInitializerBlock() &&
                (linkage == Linkage::External || linkage == Linkage::ExternWeak)
          : buffer && buffer.isExternal();
  if (!isDeclared)
    return SymbolBinding::Public;
  // An external workgroup variable is dynamic workgroup memory, under any name.
  return isWorkgroupVariable(op) ? SymbolBinding::Local
                                 : SymbolBinding::Declaration;
}

/// Returns whether the uses of `declaration` may refer to `other` instead.
static bool isCompatibleSymbol(Operation *declaration, Operation *other) {
  if (auto variable = dyn_cast<LLVM::GlobalOp>(declaration)) {
    auto otherVariable = dyn_cast<LLVM::GlobalOp>(other);
    return otherVariable &&
           variable.getAddrSpace() == otherVariable.getAddrSpace() &&
           variable.getThreadLocal_() == otherVariable.getThreadLocal_();
  }
  if (auto buffer = dyn_cast<memref::GlobalOp>(declaration)) {
    auto otherBuffer = dyn_cast<memref::GlobalOp>(other);
    return otherBuffer && buffer.getType() == otherBuffer.getType();
  }
  auto function = dyn_cast<FunctionOpInterface>(other);
  return function && isKernel(declaration) == isKernel(other) &&
         function.getFunctionType() ==
             cast<FunctionOpInterface>(declaration).getFunctionType();
}

static bool containsIdentifier(StringRef text, StringRef name) {
  auto isIdentifierAt = [&](size_t index) {
    return index < text.size() && (llvm::isAlnum(text[index]) ||
                                   StringRef("_.$%").contains(text[index]));
  };
  for (size_t start = text.find(name); start != StringRef::npos;
       start = text.find(name, start + 1))
    if (!isIdentifierAt(start - 1) && !isIdentifierAt(start + name.size()))
      return true;
  return false;
}

static bool isReferencedByAssembly(ModuleOp module, StringRef name) {
  if (auto lines = module->getAttrOfType<ArrayAttr>(
          LLVM::LLVMDialect::getModuleLevelAsmAttrName()))
    for (Attribute line : lines)
      if (auto text = dyn_cast<StringAttr>(line);
          text && containsIdentifier(text, name))
        return true;
  auto findName = [&](LLVM::InlineAsmOp assembly) {
    return WalkResult(
        failure(containsIdentifier(assembly.getAsmString(), name)));
  };
  return module.walk(findName).wasInterrupted();
}

void ModuleMerger::collectSymbols() {
  for (SourceModule &source : sources) {
    for (Operation &op : *source.module->getBody()) {
      auto name =
          op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
      if (!name || !isa<SymbolOpInterface>(op))
        continue;
      symbols[name].push_back({&op, &source, getSymbolBinding(&op)});
      usedNames.insert(name);
    }
  }
}

/// The merged module links all `link` files, so a declaration that one of its
/// own module's files defines must find no other definition first.
LogicalResult ModuleMerger::checkLibraries() {
  if (llvm::all_equal(
          llvm::map_range(sources, std::mem_fn(&SourceModule::libraries))))
    return success();
  llvm::LLVMContext context;
  llvm::StringMap<std::unique_ptr<llvm::Module>> libraries;
  auto findDefiningFile = [&](const SourceModule &source, StringRef name) {
    for (StringRef path : source.libraries) {
      auto [entry, isNew] = libraries.try_emplace(path);
      // The link step reports a file that cannot be read.
      if (llvm::SMDiagnostic error; isNew)
        entry->second = llvm::getLazyIRFileModule(path, error, context);
      llvm::GlobalValue *global =
          entry->second ? entry->second->getNamedValue(name) : nullptr;
      if (global && !global->isDeclaration() && !global->hasLocalLinkage())
        return path;
    }
    return StringRef();
  };
  auto isPublic = [](const ModuleSymbol &symbol) {
    return symbol.binding == SymbolBinding::Public;
  };
  for (auto &[name, sameNameSymbols] : symbols) {
    for (const ModuleSymbol &symbol : sameNameSymbols) {
      if (symbol.binding != SymbolBinding::Declaration)
        continue;
      StringRef expected = findDefiningFile(*symbol.source, name);
      StringRef linked;
      for (const SourceModule &source : sources)
        if (linked.empty())
          linked = findDefiningFile(source, name);
      bool hasDefinition = llvm::any_of(sameNameSymbols, isPublic);
      if (!expected.empty() && (hasDefinition || linked != expected))
        return emitError(symbol.op->getLoc(), "this module links '")
               << name.strref() << "' from " << expected
               << ", but another module "
               << (hasDefinition ? "defines it" : "links it from ")
               << (hasDefinition ? "" : linked) << "; compile them separately";
    }
  }
  return success();
}

std::string gpusafe::getMergedSymbolName(StringRef name, StringRef moduleName) {
  // Outlining numbers its modules, and gives each kernel the same name.
  return moduleName.starts_with(name) ? moduleName.str()
                                      : (name + "_" + moduleName).str();
}

LogicalResult ModuleMerger::renameSymbol(const ModuleSymbol &symbol) {
  ModuleOp module = *symbol.source->module;
  StringRef name = SymbolTable::getSymbolName(symbol.op);
  StringRef moduleName = module.getSymName().value_or("");
  std::string base = getMergedSymbolName(name, moduleName);
  std::string newName = base;
  for (unsigned suffix = 1; !usedNames.insert(newName).second; ++suffix)
    newName = base + "_" + std::to_string(suffix);
  auto attr = StringAttr::get(module.getContext(), newName);
  if (isReferencedByAssembly(module, name) ||
      failed(SymbolTable::replaceAllSymbolUses(symbol.op, attr, module)))
    return emitError(symbol.op->getLoc(), "another module has a symbol '")
           << name
           << "' too, and this one cannot be renamed, because assembly or an "
              "unknown op refers to it";
  if (symbol.binding == SymbolBinding::Public &&
      !(symbol.source->isOutlined && isKernel(symbol.op)))
    emitWarning(symbol.op->getLoc(), "another module defines '")
        << name << "' too, so this one is named '" << newName << "'";
  GPUSAFE_DEBUG("merge-modules")
      << "renamed @" << name << " of @" << moduleName << " to @" << newName;
  ++numRenamedSymbols;
  SymbolTable::setSymbolName(symbol.op, attr);
  return success();
}

LogicalResult
ModuleMerger::resolveName(ArrayRef<ModuleSymbol> sameNameSymbols) {
  auto getPriority = [](const ModuleSymbol &symbol) {
    return symbol.binding == SymbolBinding::Local         ? 0
           : symbol.binding == SymbolBinding::Declaration ? 1
                                                          : 2;
  };
  const ModuleSymbol &prevailing =
      *std::ranges::max_element(sameNameSymbols, {}, getPriority);
  for (const ModuleSymbol &symbol : sameNameSymbols) {
    if (&symbol == &prevailing)
      continue;
    if (symbol.binding == SymbolBinding::Appending &&
        prevailing.binding == SymbolBinding::Appending) {
      appendingGlobals.emplace_back(cast<LLVM::GlobalOp>(symbol.op),
                                    cast<LLVM::GlobalOp>(prevailing.op));
    } else if (symbol.binding != SymbolBinding::Declaration) {
      if (failed(renameSymbol(symbol)))
        return failure();
    } else if (isCompatibleSymbol(symbol.op, prevailing.op)) {
      symbol.op->erase();
    } else {
      InFlightDiagnostic error =
          emitError(symbol.op->getLoc(), "this declaration of '")
          << SymbolTable::getSymbolName(symbol.op).strref()
          << "' has a different type than the symbol in another module";
      error.attachNote(prevailing.op->getLoc()) << "the other symbol is here";
      return error;
    }
  }
  return success();
}

/// LLVM has one namespace for the selectors of all `llvm.comdat` ops. Each
/// module keeps its own definitions, and so its own comdats.
LogicalResult ModuleMerger::resolveComdats() {
  SmallVector<ModuleSymbol> duplicates;
  DenseSet<StringAttr> selectorNames;
  for (SourceModule &source : sources) {
    for (auto comdat : source.module->getOps<LLVM::ComdatOp>()) {
      for (auto selector : comdat.getOps<LLVM::ComdatSelectorOp>()) {
        usedNames.insert(selector.getSymName());
        if (!selectorNames.insert(selector.getSymNameAttr()).second)
          duplicates.push_back({selector, &source, SymbolBinding::Local});
      }
    }
  }
  return success(llvm::all_of(duplicates, [&](const ModuleSymbol &symbol) {
    return succeeded(renameSymbol(symbol));
  }));
}

/// Moves the elements of the array `from` to the end of `to`.
static LogicalResult appendElements(LLVM::GlobalOp from, LLVM::GlobalOp to) {
  auto fromType = cast<LLVM::LLVMArrayType>(from.getType());
  auto toType = cast<LLVM::LLVMArrayType>(to.getType());
  Block *fromBlock = from.getInitializerBlock();
  Block *toBlock = to.getInitializerBlock();
  if (!fromBlock || !toBlock ||
      fromType.getElementType() != toType.getElementType())
    return emitError(from.getLoc(), "cannot append '")
           << from.getSymName() << "' to that of another module, which needs "
           << "equal element types and initializer regions";
  Operation *terminator = toBlock->getTerminator();
  Value arrays[] = {terminator->getOperand(0),
                    fromBlock->getTerminator()->getOperand(0)};
  for (Operation &op :
       llvm::make_early_inc_range(fromBlock->without_terminator()))
    op.moveBefore(terminator);
  ImplicitLocOpBuilder builder(from.getLoc(), terminator);
  auto type = LLVM::LLVMArrayType::get(toType.getElementType(),
                                       toType.getNumElements() +
                                           fromType.getNumElements());
  Value array = LLVM::PoisonOp::create(builder, type);
  int64_t position = 0;
  for (Value sourceArray : arrays) {
    int64_t count =
        cast<LLVM::LLVMArrayType>(sourceArray.getType()).getNumElements();
    for (int64_t index : llvm::seq(count)) {
      Value element = LLVM::ExtractValueOp::create(builder, sourceArray, index);
      array = LLVM::InsertValueOp::create(builder, array, element, position);
      ++position;
    }
  }
  terminator->setOperand(0, array);
  to.setGlobalType(type);
  from.erase();
  return success();
}

/// Returns the flag that subsumes `first` and `second`, or null if they
/// conflict.
static LLVM::ModuleFlagAttr combineFlags(LLVM::ModuleFlagAttr first,
                                         LLVM::ModuleFlagAttr second) {
  using Behavior = LLVM::ModFlagBehavior;
  Behavior behavior = first.getBehavior();
  if (first.getValue() == second.getValue())
    return first;
  if (behavior != second.getBehavior())
    return {};
  auto firstValue = dyn_cast<IntegerAttr>(first.getValue());
  auto secondValue = dyn_cast<IntegerAttr>(second.getValue());
  if ((behavior == Behavior::Max || behavior == Behavior::Min) && firstValue &&
      secondValue) {
    bool isFirstLess = firstValue.getValue().getLimitedValue() <
                       secondValue.getValue().getLimitedValue();
    return isFirstLess == (behavior == Behavior::Min) ? first : second;
  }
  return behavior == Behavior::Warning ? first : nullptr;
}

/// Returns whether `flag` changes the results of libdevice's functions.
static bool selectsLibraryVariant(LLVM::ModuleFlagAttr flag) {
  auto value = dyn_cast<IntegerAttr>(flag.getValue());
  return flag.getKey().strref().starts_with("nvvm-reflect-") && value &&
         !value.getValue().isZero();
}

LogicalResult ModuleMerger::mergeFlags() {
  llvm::MapVector<StringAttr, LLVM::ModuleFlagAttr> merged;
  DenseMap<StringAttr, size_t> variantCounts;
  SmallVector<LLVM::ModuleFlagsOp> flagOps;
  for (SourceModule &source : sources)
    llvm::append_range(flagOps, source.module->getOps<LLVM::ModuleFlagsOp>());
  if (flagOps.empty())
    return success();
  for (LLVM::ModuleFlagsOp flagOp : flagOps) {
    for (auto flag : flagOp.getFlags().getAsRange<LLVM::ModuleFlagAttr>()) {
      LLVM::ModuleFlagAttr &entry =
          merged.try_emplace(flag.getKey(), flag).first->second;
      LLVM::ModuleFlagAttr combined = combineFlags(entry, flag);
      if (!combined)
        return emitError(flagOp.getLoc(), "the module flag ")
               << flag.getKey() << " is " << flag.getValue() << " here, but "
               << entry.getValue()
               << " in another module; compile them separately";
      entry = combined;
      if (selectsLibraryVariant(flag))
        ++variantCounts[flag.getKey()];
    }
  }
  size_t moduleCount = llvm::count_if(sources, [](SourceModule &source) {
    return !source.module->getBody()->empty();
  });
  for (StringAttr key : llvm::make_first_range(merged))
    if (size_t count = variantCounts.lookup(key); count && count < moduleCount)
      return emitError(flagOps.front().getLoc(), "the module flag ")
             << key << " is set in only " << count << " of " << moduleCount
             << " modules; compile them separately";
  flagOps.front().setFlagsAttr(ArrayAttr::get(
      destination.getContext(),
      llvm::to_vector_of<Attribute>(llvm::make_second_range(merged))));
  for (LLVM::ModuleFlagsOp flagOp : llvm::drop_begin(flagOps))
    flagOp.erase();
  return success();
}

void ModuleMerger::mergeAttributes() {
  NamedAttrList merged;
  // Modules from one source file may repeat assembly that defines a symbol.
  DenseSet<NamedAttribute> seenLists;
  for (SourceModule &source : sources) {
    for (NamedAttribute attr : source.module.get()->getDiscardableAttrs()) {
      Attribute value = attr.getValue();
      auto list = dyn_cast<ArrayAttr>(value);
      bool isConcatenated =
          list && llvm::is_contained(
                      {LLVM::LLVMDialect::getModuleLevelAsmAttrName(),
                       LLVM::LLVMDialect::getDependentLibrariesAttrName()},
                      attr.getName().strref());
      if (isConcatenated && !seenLists.insert(attr).second)
        continue;
      if (auto previous =
              dyn_cast_if_present<ArrayAttr>(merged.get(attr.getName()));
          previous && isConcatenated) {
        SmallVector<Attribute> elements(previous.getValue());
        llvm::append_range(elements, list);
        value = ArrayAttr::get(destination.getContext(), elements);
      }
      merged.set(attr.getName(), value);
    }
  }
  destination->setDiscardableAttrs(
      merged.getDictionary(destination.getContext()));
}

LogicalResult ModuleMerger::run() {
  if (sources.size() > 1) {
    collectSymbols();
    if (failed(checkLibraries()) || failed(mergeFlags()))
      return failure();
    for (ArrayRef<ModuleSymbol> sameNameSymbols :
         llvm::make_second_range(symbols))
      if (failed(resolveName(sameNameSymbols)))
        return failure();
    if (failed(resolveComdats()))
      return failure();
    for (auto [from, to] : appendingGlobals)
      if (failed(appendElements(from, to)))
        return failure();
  }
  mergeAttributes();
  Block *body = destination.getBody();
  for (SourceModule &source : sources)
    body->getOperations().splice(body->end(),
                                 source.module->getBody()->getOperations());
  return success();
}

LogicalResult gpusafe::mergeModules(MutableArrayRef<SourceModule> sources,
                                    ModuleOp destination) {
  assert(destination.getBody()->empty() && "expected an empty destination");
  return ModuleMerger(sources, destination).run();
}
