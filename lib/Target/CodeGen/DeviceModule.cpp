//===- DeviceModule.cpp - Extracts and merges device code -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Flattens the gpu.module ops of the input into one module, and drops the host
// code:
//
//   func.func @host() {...}
//   gpu.module @a { gpu.func @f() kernel }   =>   gpu.func @f() kernel
//   gpu.module @b { gpu.func @g() kernel }        gpu.func @g() kernel
//
// The output has one target, one data layout and one symbol table, whereas each
// input module may have its own. Merging must not change a module's semantics:
// if only @a declares `#dlti.dl_spec<index = 32>`, each is lowered before the
// merge, so that `index` keeps its 64 bits in @b.

#include "GpuSafe/Target/CodeGen/DeviceModule.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Target/CodeGen/SymbolUseGraph.h"
#include "ModuleMerger.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numMergedModules, "merge-modules",
                  "Number of modules merged");
GPUSAFE_STATISTIC(numSeparatelyLoweredModules, "merge-modules",
                  "Number of modules lowered before merging");

bool gpusafe::eraseNestedSPIRV(gpu::GPUModuleOp module) {
  auto spirvOps = llvm::filter_to_vector(
      llvm::make_pointer_range(*module.getBody()), isNestedSPIRV);
  for (Operation *op : spirvOps)
    op->erase();
  return !spirvOps.empty();
}

Attribute gpusafe::getInheritedDataLayout(Operation *module) {
  SmallVector<DataLayoutSpecInterface> specs;
  for (Operation *op = module; op; op = op->getParentOp())
    if (auto spec = op->getAttrOfType<DataLayoutSpecInterface>(
            DLTIDialect::kDataLayoutAttrName))
      specs.insert(specs.begin(), spec);
  if (specs.empty())
    return {};
  return specs.back().combineWith(ArrayRef(specs).drop_back());
}

/// Fails if `module` contains a host op, which would make the whole merged
/// module count as host code.
static LogicalResult rejectHostOps(gpu::GPUModuleOp module) {
  auto check = [](Operation *op) {
    return isHostOp(op)
               ? WalkResult(op->emitOpError(
                     "runs only on the host, and cannot be in a gpu.module"))
               : WalkResult::advance();
  };
  return failure(module.getBody()->walk(check).wasInterrupted());
}

static void setCodeObjectVersion(ModuleOp module, unsigned version) {
  module.getContext()->loadDialect<LLVM::LLVMDialect>();
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  Attribute flag = builder.getAttr<LLVM::ModuleFlagAttr>(
      LLVM::ModFlagBehavior::Error, builder.getStringAttr(codeObjectFlag),
      builder.getI32IntegerAttr(version));
  LLVM::ModuleFlagsOp::create(builder, module.getLoc(),
                              builder.getArrayAttr(flag));
}

/// Returns the first op of `module` that may depend on the size of a subgroup.
static Operation *findSubgroupSizeUse(Operation *module) {
  Operation *found = nullptr;
  module->walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    auto isInName = [&](StringRef substring) {
      return name.contains(substring);
    };
    static constexpr StringLiteral substrings[] = {
        "amdgpu.", "rocdl.", "gpu.shuffle",    "gpu.rotate", "subgroup",
        "lane",    "warp",   "call_intrinsic", "inline_asm"};
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (!llvm::any_of(substrings, isInName) &&
        !(function && function.isExternal()))
      return WalkResult::advance();
    found = op;
    return WalkResult::interrupt();
  });
  return found;
}

/// Returns `base` with the features of `device`, and with the wave size that
/// its functions declare.
static FailureOr<Target> resolveDeviceTarget(gpu::GPUModuleOp device,
                                             const Target &base) {
  constexpr StringLiteral wave64 = "+wavefrontsize64";
  std::string features = base.getFeatureString();
  for (auto function : device.getOps<LLVM::LLVMFuncOp>())
    if (LLVM::TargetFeaturesAttr functionFeatures =
            function.getTargetFeaturesAttr();
        base.getInfo().hasSelectableSubgroupSize() && functionFeatures &&
        functionFeatures.contains(wave64))
      features += "," + wave64.str();
  return resolveTarget(device, base.getVendor(), base.chip, features);
}

/// Adds the features of every module in `devices` to `target`.
static LogicalResult mergeTargets(ArrayRef<gpu::GPUModuleOp> devices,
                                  Target &target) {
  Target requested = target;
  for (gpu::GPUModuleOp device : devices) {
    FailureOr<Target> extended = resolveDeviceTarget(device, target);
    if (failed(extended))
      return failure();
    target = *extended;
  }
  if (devices.size() < 2)
    return success();
  for (gpu::GPUModuleOp device : devices) {
    FailureOr<Target> deviceTarget = resolveDeviceTarget(device, requested);
    if (failed(deviceTarget))
      return failure();
    if (deviceTarget->subgroupSize != target.subgroupSize)
      if (Operation *op = findSubgroupSizeUse(device))
        return op->emitOpError("is in a module with subgroups of ")
               << deviceTarget->subgroupSize
               << " lanes, but another module needs " << target.subgroupSize
               << "; compile them separately";
    for (StringRef feature : llvm::split(deviceTarget->features, ',')) {
      std::string enabled = "+" + feature.substr(1).str();
      if (feature.starts_with("-") &&
          llvm::is_contained(llvm::split(target.features, ','), enabled) &&
          !llvm::is_contained(llvm::split(deviceTarget->features, ','),
                              enabled))
        return emitError(device.getLoc(), "this module needs the feature ")
               << feature << ", but another needs " << enabled
               << "; compile them separately";
    }
  }
  return success();
}

/// Sets `version` to the code object version that `devices` declare, if any.
static LogicalResult mergeCodeObjectVersions(ArrayRef<gpu::GPUModuleOp> devices,
                                             std::optional<unsigned> &version) {
  for (gpu::GPUModuleOp device : devices) {
    std::optional<unsigned> declared = getDeclaredCodeObjectVersion(device);
    if (!declared)
      continue;
    if (version.value_or(*declared) != *declared)
      return emitError(device.getLoc(),
                       "this module needs code object version ")
             << *declared << ", but another needs " << *version
             << "; compile them separately";
    version = declared;
  }
  return success();
}

/// Moves the contents of `root`, and of each module nested in it, to an element
/// of `sources`. Inner modules come first.
static void extractModules(Operation *root,
                           SmallVectorImpl<SourceModule> &sources) {
  Block &body = root->getRegion(0).front();
  for (ModuleOp inner : llvm::make_early_inc_range(body.getOps<ModuleOp>())) {
    if (!isTransformModule(inner))
      extractModules(inner, sources);
    inner.erase();
  }
  auto flatModule = ModuleOp::create(root->getLoc());
  flatModule->setDiscardableAttrs(root->getDiscardableAttrDictionary());
  flatModule.setSymNameAttr(
      root->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()));
  if (Attribute layout = getInheritedDataLayout(root))
    flatModule->setDiscardableAttr(DLTIDialect::kDataLayoutAttrName, layout);
  flatModule.getBody()->getOperations().splice(flatModule.getBody()->end(),
                                               body.getOperations());
  sources.push_back({flatModule});
}

/// Returns whether one module could change how another is lowered: by its data
/// layout, or by a symbol that the lowering may refer to.
static bool needsSeparateLowering(ArrayRef<SourceModule> sources) {
  auto getLayout = [](const SourceModule &source) {
    return source.module.get()->getDiscardableAttr(
        DLTIDialect::kDataLayoutAttrName);
  };
  auto definesSymbol = [](const SourceModule &source) {
    return llvm::any_of(
        llvm::make_pointer_range(*source.module.get().getBody()),
        definesRuntimeSymbol);
  };
  return sources.size() > 1 &&
         (!llvm::all_equal(llvm::map_range(sources, getLayout)) ||
          llvm::any_of(sources, definesSymbol));
}

/// Lowers each of `sources`. Fails if the resulting LLVM data layouts, which
/// fix the pointer sizes, differ.
static LogicalResult lowerEachModule(ArrayRef<SourceModule> sources,
                                     LowerModuleFn lower) {
  Attribute firstLayout;
  for (const SourceModule &source : sources) {
    ModuleOp module = *source.module;
    GPUSAFE_DEBUG("merge-modules")
        << "lowering @" << module.getSymName().value_or("<unnamed>")
        << " before merging: data layouts differ, or a runtime symbol is "
           "defined";
    ++numSeparatelyLoweredModules;
    if (failed(lower(module)))
      return failure();
    Attribute layout =
        module->getAttr(LLVM::LLVMDialect::getDataLayoutAttrName());
    if (!firstLayout)
      firstLayout = layout;
    if (layout != firstLayout)
      return emitError(module.getLoc(), "this module needs the data layout ")
             << layout << ", but another needs " << firstLayout
             << "; compile them separately";
  }
  return success();
}

LogicalResult gpusafe::checkTriple(ModuleOp module, const Target &target) {
  llvm::Triple declared = getDeclaredTriple(module);
  if (declared.empty() || declared.getArch() == target.triple.getArch())
    return success();
  return emitError(module.getLoc())
         << "the module has the triple " << declared.str() << ", but "
         << target.chip << " needs " << target.triple.str()
         << "; choose another --target, or generate the IR again";
}

/// Moves the code of each gpu.module in `containers` to `sources`.
static LogicalResult
extractDeviceModules(ArrayRef<Operation *> containers, CodeGenOptions &options,
                     const DenseSet<Operation *> &outlinedModules,
                     SmallVectorImpl<SourceModule> &sources) {
  SmallVector<gpu::GPUModuleOp> devices;
  for (Operation *container : containers) {
    if (isa<gpu::LaunchOp>(container))
      return container->emitOpError("cannot be outlined from here; move its "
                                    "function to the top module");
    devices.push_back(cast<gpu::GPUModuleOp>(container));
  }
  Target &target = options.target;
  std::optional<unsigned> version;
  if (failed(mergeTargets(devices, target)) ||
      (target.getInfo().hasCodeObjectVersion() &&
       failed(mergeCodeObjectVersions(devices, version))))
    return failure();
  for (gpu::GPUModuleOp device : devices) {
    if (failed(rejectHostOps(device)))
      return failure();
    if (eraseNestedSPIRV(device) && device.getBody()->empty())
      emitWarning(device.getLoc(),
                  "this module holds only SPIR-V, so it has no code for ")
          << target.chip;
    size_t libraryCount = options.libraries.size();
    options.addRequestedLibraries(device);
    size_t sourceCount = sources.size();
    extractModules(device, sources);
    for (SourceModule &source : llvm::drop_begin(sources, sourceCount)) {
      source.isOutlined = outlinedModules.contains(device);
      llvm::append_range(source.libraries,
                         llvm::drop_begin(options.libraries, libraryCount));
      if (version && *version != defaultCodeObjectVersion &&
          !getDeclaredCodeObjectVersion(*source.module))
        setCodeObjectVersion(*source.module, *version);
    }
  }
  return success();
}

LogicalResult
gpusafe::mergeDeviceCode(ModuleOp module, CodeGenOptions &options,
                         LowerModuleFn lowerSeparately,
                         const DenseSet<Operation *> &outlinedModules) {
  for (ModuleOp inner : llvm::make_early_inc_range(module.getOps<ModuleOp>()))
    if (isTransformModule(inner))
      inner.erase();
  SmallVector<Operation *> containers = findDeviceContainers(module);
  const Target &target = options.target;
  SmallVector<SourceModule> sources;
  if (!containers.empty()) {
    // The lowering reports GPU code on a CPU.
    if (!target.isGPU())
      return success();
    if (failed(extractDeviceModules(containers, options, outlinedModules,
                                    sources)))
      return failure();
  } else if (target.isGPU() && containsHostCode(module)) {
    return emitError(module.getLoc(), "this host program has no gpu.launch or "
                                      "gpu.module, so nothing to compile for ")
           << target.chip;
  } else if (module.getOps<ModuleOp>().empty()) {
    return success();
  } else {
    extractModules(module, sources);
  }

  for (const SourceModule &source : sources)
    if (failed(checkTriple(*source.module, target)))
      return failure();
  // The attributes of a module with no ops must not apply to the others.
  auto isEmpty = [](const SourceModule &source) {
    ModuleOp flatModule = *source.module;
    return flatModule.getBody()->empty() &&
           !flatModule->hasAttr(LLVM::LLVMDialect::getModuleLevelAsmAttrName());
  };
  llvm::erase_if(sources, isEmpty);
  if (lowerSeparately && needsSeparateLowering(sources) &&
      failed(lowerEachModule(sources, lowerSeparately)))
    return failure();
  module.getBody()->clear();
  numMergedModules += sources.size();
  return mergeModules(sources, module);
}
