//===- Serialize.cpp - Compiles gpu.module to gpu.binary ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The counterpart of upstream's `gpu-module-to-binary` for modules that are not
// lowered yet. Each goes through the code generation of `gpusafe compile`:
//
//   gpu.module @kernels { gpu.func @k() kernel {...} }
//   =>
//   gpu.binary @kernels [#gpu.object<#nvvm.target<...>, assembly = "...">]

#include "Serialize.h"
#include "GpuSafe/Conversion/UpstreamToLLVM/TargetAttr.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Parallel.h"
#include "GpuSafe/Target/CodeGen/CodeGen.h"
#include "GpuSafe/Target/CodeGen/DeviceModule.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct SerializePass : PassWrapper<SerializePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SerializePass)

  SerializePass(StringRef format, LoweringOptions lowering)
      : format(format), lowering(std::move(lowering)) {}
  StringRef getName() const override { return "Serialize"; }
  StringRef getArgument() const override { return "gpusafe-serialize"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<DLTIDialect, GpuSafeDialect>();
    OpPassManager pm;
    buildLoweringPipeline(pm, lowering);
    pm.getDependentDialects(registry);
  }
  FailureOr<std::string> compileModule(gpu::GPUModuleOp module,
                                       const Target &target,
                                       CodeFormat codeFormat);
  FailureOr<ArrayAttr> createObjects(gpu::GPUModuleOp module);
  void runOnOperation() override;

  std::string format;
  LoweringOptions lowering;
  bool isOptimized = false;
};
} // namespace

/// Returns the code of `module` for `target`, and leaves `module` empty.
FailureOr<std::string> SerializePass::compileModule(gpu::GPUModuleOp module,
                                                    const Target &target,
                                                    CodeFormat codeFormat) {
  OwningOpRef<ModuleOp> standaloneModule = ModuleOp::create(module.getLoc());
  Operation *copy = module->cloneWithoutRegions();
  standaloneModule->push_back(copy);
  copy->getRegion(0).takeBody(module.getBodyRegion());
  module.getBodyRegion().emplaceBlock();
  if (Attribute layout = getInheritedDataLayout(module))
    copy->setDiscardableAttr(DLTIDialect::kDataLayoutAttrName, layout);

  CodeGenOptions options;
  options.target = target;
  options.format = codeFormat;
  options.optLevel = lowering.optLevel;
  options.optimizeKernels = lowering.optimizeKernels;
  options.threads = getContext().getNumThreads();
  if (failed(mergeDeviceCode(*standaloneModule, options)))
    return failure();
  LoweringOptions moduleLowering = lowering;
  moduleLowering.chip = target.chip;
  moduleLowering.features = target.getFeatureString();
  moduleLowering.isOptimized = isOptimized;
  auto lower = [&](OpPassManager &pm) {
    buildLoweringPipeline(pm, moduleLowering);
  };
  llvm::LLVMContext context;
  return generateCode(*standaloneModule, options, lower, context);
}

FailureOr<ArrayAttr> SerializePass::createObjects(gpu::GPUModuleOp module) {
  using Kind = gpu::CompilationTarget;
  using Formats = std::pair<Kind, CodeFormat>;
  auto formats =
      llvm::StringSwitch<std::optional<Formats>>(format)
          .Cases({"llvm", "offloading"},
                 Formats(Kind::Offload, CodeFormat::LLVMBitcode))
          .Cases({"isa", "assembly"},
                 Formats(Kind::Assembly, CodeFormat::Assembly))
          .Cases({"bin", "binary"}, Formats(Kind::Binary, CodeFormat::Binary))
          .Cases({"fatbin", "fatbinary"},
                 Formats(Kind::Fatbin, CodeFormat::Fatbin))
          .Default(std::nullopt);
  if (!formats)
    return emitError(module.getLoc(), "unknown format '")
           << format << "'; use llvm, isa, bin or fatbin";

  // The first object is for the vendor, and the rest for a nested spirv.module.
  SmallVector<Attribute> objects(1);
  bool hasSPIRV =
      llvm::any_of(llvm::make_pointer_range(*module.getBody()), isNestedSPIRV);
  ArrayRef<Attribute> otherTargets;
  if (hasSPIRV && module.getTargets())
    otherTargets = module.getTargetsAttr().getValue();
  for (Attribute other : otherTargets) {
    if (other.getDialect().getNamespace() != "spirv")
      continue;
    auto upstream = cast<gpu::TargetAttrInterface>(other);
    gpu::TargetOptions targetOptions({}, {}, {}, {}, formats->first);
    auto bytes = upstream.serializeToObject(module, targetOptions);
    if (!bytes)
      return module.emitOpError("cannot be serialized for ") << other;
    objects.push_back(upstream.createObject(module, *bytes, targetOptions));
  }
  eraseNestedSPIRV(module);

  FailureOr<Target> target =
      resolveTarget(module, lowering.vendor, lowering.chip, lowering.features);
  if (failed(target))
    return failure();
  Attribute attr = createTargetAttr(module, *target);
  FailureOr<std::string> code = compileModule(module, *target, formats->second);
  if (failed(code))
    return failure();

  // The CUDA runtime wrapper compiles PTX at the level that "O" gives.
  Builder builder(module);
  NamedAttrList properties;
  if (target->getInfo().compilesAssemblyAtLoadTime() &&
      formats->first == Kind::Assembly)
    properties.set("O", builder.getI32IntegerAttr(lowering.optLevel));
  objects.front() = builder.getAttr<gpu::ObjectAttr>(
      attr, formats->first, builder.getStringAttr(*code),
      properties.empty() ? nullptr : properties.getDictionary(&getContext()),
      nullptr);
  return builder.getArrayAttr(objects);
}

void SerializePass::runOnOperation() {
  SmallVector<Operation *> modules = findDeviceContainers(getOperation());
  if (modules.empty()) {
    emitError(getOperation().getLoc(), "format=")
        << format << " was given, but there is no gpu.module to serialize";
    return signalPassFailure();
  }
  // A variant needs its kernel and the launches together. Without launches,
  // each partition is optimised on its own thread.
  isOptimized = hasKernelLaunch(getOperation());
  if (isOptimized) {
    OpPassManager pm(ModuleOp::getOperationName());
    buildOptimizationPipeline(pm, lowering);
    buildDispatchPipeline(pm, lowering);
    if (failed(runPipeline(pm, getOperation())))
      return signalPassFailure();
  }
  SmallVector<FailureOr<ArrayAttr>> objects(modules.size());
  auto serializeModule = [&](size_t index) -> LogicalResult {
    auto module = dyn_cast<gpu::GPUModuleOp>(modules[index]);
    if (!module)
      return modules[index]->emitOpError("must be outlined first");
    objects[index] = createObjects(module);
    return objects[index];
  };
  if (failed(runInParallel(modules.size(), getContext().getNumThreads(),
                           getOperation().getLoc(), serializeModule)))
    return signalPassFailure();
  for (auto [op, object] : llvm::zip_equal(modules, objects)) {
    auto module = cast<gpu::GPUModuleOp>(op);
    OpBuilder builder(module);
    gpu::BinaryOp::create(builder, module.getLoc(), module.getName(),
                          module.getOffloadingHandlerAttr(), *object);
    module.erase();
  }
}

std::unique_ptr<Pass>
gpusafe::createSerializePass(StringRef format,
                             const LoweringOptions &lowering) {
  return std::make_unique<SerializePass>(format, lowering);
}
