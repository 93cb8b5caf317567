//===- ManifestBuilder.cpp - Describes the kernels of a module ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ManifestBuilder.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Holds the index of a kernel in the manifest, and then that of its variant.
static constexpr StringLiteral manifestEntryAttrName = "gpusafe.manifest_entry";

/// Returns the name that the source gives `parameter`, or an empty string. The
/// parser keeps no names, but a parameter's location points at its own.
static StringRef getSourceName(BlockArgument parameter,
                               llvm::SourceMgr &sources) {
  if (auto named = dyn_cast<NameLoc>(parameter.getLoc()))
    return named.getName();
  auto position = dyn_cast<FileLineColLoc>(parameter.getLoc());
  unsigned bufferId = sources.getMainFileID();
  const llvm::MemoryBuffer *buffer = sources.getMemoryBuffer(bufferId);
  if (!position || position.getFilename() != buffer->getBufferIdentifier())
    return {};
  const char *start = sources
                          .FindLocForLineAndColumn(bufferId, position.getLine(),
                                                   position.getColumn())
                          .getPointer();
  StringRef text(start, start ? buffer->getBufferEnd() - start : 0);
  if (!text.consume_front("%"))
    return {};
  return text.take_while([](char character) {
    return llvm::isAlnum(character) || StringRef("_$.-").contains(character);
  });
}

static uint64_t getPaddedByteCount(Type type, const DataLayout &layout,
                                   unsigned indexWidth) {
  if (std::optional<unsigned> bytes = getElementStrideBytes(type, indexWidth))
    return *bytes;
  if (isa<BaseMemRefType>(type) || !isSized(type))
    return 0;
  return llvm::alignTo(layout.getTypeSize(type).getKnownMinValue(),
                       layout.getTypeABIAlignment(type));
}

/// Returns whether the kernel or a callee may write through `memref`.
static bool mayBeWritten(Value memref, SymbolTableCollection &symbolTables) {
  llvm::SetVector<Value> aliases;
  aliases.insert(memref);
  auto isReadOnlyUse = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto call = dyn_cast<CallOpInterface>(user)) {
      auto callee = dyn_cast_if_present<FunctionOpInterface>(
          call.resolveCallableInTable(&symbolTables));
      if (!callee || callee.isExternal())
        return false;
      aliases.insert(callee.getArgument(use.getOperandNumber()));
      return true;
    }
    // Tests of alignment and overlap take the address too.
    if (isa<memref::ExtractAlignedPointerAsIndexOp>(user))
      return !user->getParentOfType<FunctionOpInterface>()
                  .walk(
                      [](LLVM::IntToPtrOp) { return WalkResult::interrupt(); })
                  .wasInterrupted();
    return isa<memref::DimOp, memref::RankOp>(user) ||
           (hasEffect<MemoryEffects::Read>(user, use.get()) &&
            !hasEffect<MemoryEffects::Write>(user, use.get()));
  };
  // The predicate adds to `aliases`, which invalidates its iterators.
  size_t visitedCount = 0;
  while (visitedCount < aliases.size())
    if (!allTransitiveUses(aliases[visitedCount++], ViewKind::Any,
                           isReadOnlyUse))
      return true;
  return false;
}

static void describeParameters(FunctionOpInterface function,
                               SymbolTableCollection &symbolTables,
                               llvm::SourceMgr &sources,
                               Manifest::Kernel &kernel) {
  DataLayout layout = DataLayout::closest(function);
  for (unsigned index : llvm::seq(function.getNumArguments())) {
    BlockArgument argument = function.getArgument(index);
    Manifest::Parameter parameter = {getSourceName(argument, sources).str(),
                                     argument.getType()};
    if (parameter.name.empty())
      parameter.name = "arg" + std::to_string(index);
    if (auto pointee = function.getArgAttrOfType<TypeAttr>(
            index, LLVM::LLVMDialect::getByValAttrName()))
      parameter.type = pointee.getValue();
    parameter.byteCount =
        getPaddedByteCount(parameter.type, layout, kernel.indexWidth);
    parameter.isWritten =
        isa<MemRefType>(parameter.type) && mayBeWritten(argument, symbolTables);
    kernel.parameters.push_back(std::move(parameter));
  }
}

/// Adds up the workgroup memory of `function` and of the symbols that it uses.
static void describeWorkgroupMemory(FunctionOpInterface function,
                                    SymbolTableCollection &symbolTables,
                                    Manifest::Kernel &kernel) {
  DataLayout layout = DataLayout::closest(function);
  auto addBuffer = [&](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    if (memref && !isInWorkgroupMemory(memref))
      return;
    uint64_t bytes = getPaddedByteCount(memref ? memref.getElementType() : type,
                                        layout, kernel.indexWidth);
    if (memref)
      bytes *= memref.hasStaticShape() ? memref.getNumElements() : 0;
    kernel.workgroupBytes += bytes;
    kernel.hasDynamicWorkgroupMemory |= bytes == 0;
  };
  llvm::SetVector<Operation *> symbols;
  symbols.insert(function);
  auto visit = [&](Operation *op) {
    if (auto owner = dyn_cast<gpu::GPUFuncOp>(op)) {
      for (BlockArgument attribution : owner.getWorkgroupAttributions())
        addBuffer(attribution.getType());
    } else if (auto global = dyn_cast<memref::GlobalOp>(op)) {
      addBuffer(global.getType());
    } else if (auto global = dyn_cast<LLVM::GlobalOp>(op)) {
      if (global.getAddrSpace() == workgroupAddressSpace)
        addBuffer(global.getType());
    } else if (isa<memref::AllocOp, memref::AllocaOp,
                   gpu::DynamicSharedMemoryOp>(op)) {
      addBuffer(op->getResult(0).getType());
    } else {
      for (NamedAttribute attribute : op->getAttrs())
        if (auto name = dyn_cast<SymbolRefAttr>(attribute.getValue()))
          if (Operation *used = symbolTables.lookupNearestSymbolFrom(op, name))
            symbols.insert(used);
    }
  };
  size_t visitedCount = 0;
  while (visitedCount < symbols.size())
    symbols[visitedCount++]->walk(visit);
}

std::vector<Manifest::Kernel> gpusafe::describeKernels(ModuleOp module,
                                                       llvm::SourceMgr &sources,
                                                       unsigned indexBitwidth) {
  std::vector<Manifest::Kernel> kernels;
  DenseMap<Operation *, int32_t> kernelIndices;
  SymbolTableCollection symbolTables;
  Builder builder(module);
  for (Operation *op : collectKernelFunctions(module)) {
    auto function = cast<FunctionOpInterface>(op);
    std::optional<LaunchVariant> launch = LaunchVariant::read(op);
    if (!launch) {
      auto index = static_cast<int32_t>(kernels.size());
      kernelIndices[op] = index;
      op->setDiscardableAttr(manifestEntryAttrName,
                             builder.getDenseI32ArrayAttr(index));
      Manifest::Kernel &kernel = kernels.emplace_back();
      kernel.launch = getDeclaredLaunchConfig(op, /*exactSizesOnly=*/true);
      kernel.indexWidth = resolveIndexWidth(op, indexBitwidth);
      kernel.isOptimized = op->hasAttr(optimizedAttrName);
      if (auto gpuFunction = dyn_cast<gpu::GPUFuncOp>(op))
        kernel.grid.assign(
            gpuFunction.getKnownGridSize().value_or(ArrayRef<int32_t>()));
      describeParameters(function, symbolTables, sources, kernel);
      describeWorkgroupMemory(function, symbolTables, kernel);
      continue;
    }
    // A variant follows its kernel.
    auto entry = kernelIndices.find(
        symbolTables.lookupSymbolIn(op->getParentOp(), launch->kernel));
    if (!isUsableVariant(*launch) || entry == kernelIndices.end())
      continue;
    Manifest::Kernel &kernel = kernels[entry->second];
    op->setDiscardableAttr(
        manifestEntryAttrName,
        builder.getDenseI32ArrayAttr(
            {entry->second, static_cast<int32_t>(kernel.variants.size())}));
    Manifest::Variant &variant = kernel.variants.emplace_back();
    variant.launch = *launch;
    for (Type type :
         function.getArgumentTypes().take_back(launch->extraArguments.size()))
      variant.extraWidths.push_back(getIntWidth(type, kernel.indexWidth));
  }
  return kernels;
}

void gpusafe::resolveEntryNames(ModuleOp module,
                                std::vector<Manifest::Kernel> &kernels) {
  for (auto function : module.getOps<FunctionOpInterface>()) {
    auto indices = dyn_cast_if_present<DenseI32ArrayAttr>(
        function->removeDiscardableAttr(manifestEntryAttrName));
    if (!indices || function.isExternal())
      continue;
    Manifest::Kernel &kernel = kernels[indices[0]];
    (indices.size() > 1 ? kernel.variants[indices[1]].name : kernel.name) =
        function.getName();
  }
  // Merging keeps one of several equal definitions.
  llvm::erase_if(kernels, [](const Manifest::Kernel &kernel) {
    return kernel.name.empty();
  });
}
