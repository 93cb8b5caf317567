//===- DeviceCode.cpp - Device code, host code and targets ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the chip and the features in the target attribute for `vendor` of
/// the `gpu.module` that is or contains `op`.
static std::pair<StringRef, StringRef>
getDeclaredChipAndFeatures(Operation *op, Vendor vendor) {
  auto module = dyn_cast<gpu::GPUModuleOp>(op);
  if (!module)
    module = op->getParentOfType<gpu::GPUModuleOp>();
  if (!module || !module.getTargets())
    return {};
  for (Attribute targetAttr : module.getTargetsAttr())
    if (auto declared = TargetInfo::get(vendor).readTargetAttr(targetAttr))
      return {declared->chip, declared->features};
  return {};
}

/// Reports an error if `target` requests a wave size that its chip does not
/// support. LLVM would silently drop every function.
static LogicalResult checkWaveSize(Location loc, const Target &target) {
  llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(target.chip);
  unsigned unsupportedSize = isa.Major == 9                      ? 32
                             : isa.Major == 12 && isa.Minor == 5 ? 64
                                                                 : 0;
  std::string feature = "+wavefrontsize" + llvm::utostr(unsupportedSize);
  if (!unsupportedSize || !StringRef(target.features).contains(feature))
    return success();
  return emitError(loc) << target.chip << " has no waves of " << unsupportedSize
                        << " lanes; choose another chip, or drop " << feature;
}

FailureOr<Target> gpusafe::resolveTarget(Operation *op, Vendor vendor,
                                         StringRef chip, StringRef features) {
  auto [declaredChip, declaredFeatures] =
      getDeclaredChipAndFeatures(op, vendor);
  // An `#nvvm.target` without a chip has upstream's default, which CUDA 13 no
  // longer supports.
  if (chip.empty() && declaredChip != "sm_50")
    chip = declaredChip;
  if (chip.empty())
    chip = Target::getDefaultChip(vendor);

  llvm::Expected<Target> target = Target::parse(chip);
  if (!target)
    return emitError(op->getLoc(), llvm::toString(target.takeError()));
  if (target->getVendor() != vendor)
    return emitError(op->getLoc())
           << "'" << chip << "' is the wrong kind of chip for this pass, which "
           << "takes one such as " << Target::getDefaultChip(vendor);
  target->adoptShaderStage(getDeclaredTriple(op));
  if (chip == declaredChip)
    target->addFeatures(declaredFeatures);
  target->addFeatures(features);
  if (failed(checkWaveSize(op->getLoc(), *target)))
    return failure();
  return *target;
}

llvm::Triple gpusafe::getDeclaredTriple(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto triple = op->getAttrOfType<StringAttr>(
            LLVM::LLVMDialect::getTargetTripleAttrName()))
      return llvm::Triple(triple.strref());
  return {};
}

std::optional<unsigned>
gpusafe::getDeclaredCodeObjectVersion(Operation *module) {
  for (auto list : module->getRegion(0).getOps<LLVM::ModuleFlagsOp>())
    for (auto flag : list.getFlags().getAsRange<LLVM::ModuleFlagAttr>())
      if (auto value = dyn_cast<IntegerAttr>(flag.getValue());
          value && flag.getKey() == codeObjectFlag)
        return value.getValue().getLimitedValue(UINT_MAX);
  auto device = dyn_cast<gpu::GPUModuleOp>(module);
  auto target =
      device ? findTargetAttr<ROCDL::ROCDLTargetAttr>(device) : nullptr;
  unsigned version = 0;
  if (target && llvm::to_integer(target.getAbi(), version))
    return version;
  return std::nullopt;
}

SmallVector<Operation *> gpusafe::findDeviceContainers(Operation *root) {
  SmallVector<Operation *> containers;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<gpu::GPUModuleOp, gpu::LaunchOp>(op))
      return WalkResult::advance();
    containers.push_back(op);
    return WalkResult::skip();
  });
  return containers;
}

bool gpusafe::isHostOp(Operation *op) {
  // The asynchronous ops are the launches, copies and allocations.
  return isa<gpu::AsyncOpInterface, gpu::BinaryOp, gpu::GPUModuleOp,
             gpu::HostRegisterOp, gpu::HostUnregisterOp,
             gpu::SetDefaultDeviceOp>(op);
}

/// Returns whether `op` is a function that takes or returns an object of the
/// GPU runtime.
static bool hasRuntimeHandleInSignature(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  auto isHandle =
      llvm::IsaPred<gpu::AsyncTokenType, gpu::SparseDnTensorHandleType,
                    gpu::SparseSpGEMMOpHandleType, gpu::SparseSpMatHandleType>;
  return function && (llvm::any_of(function.getArgumentTypes(), isHandle) ||
                      llvm::any_of(function.getResultTypes(), isHandle));
}

bool gpusafe::containsHostCode(Operation *root) {
  auto findHostOp = [](Operation *op) {
    return WalkResult(failure(isHostOp(op) || hasRuntimeHandleInSignature(op)));
  };
  return root->walk<WalkOrder::PreOrder>(findHostOp).wasInterrupted();
}

bool gpusafe::isTransformModule(Operation *op) {
  auto module = dyn_cast<ModuleOp>(op);
  return module && module->hasAttr("transform.with_named_sequence") &&
         llvm::all_of(module.getOps(), [](Operation &inner) {
           return inner.getName().getDialectNamespace() == "transform";
         });
}

bool gpusafe::isNestedSPIRV(Operation *op) {
  return op->getName().getStringRef() == "spirv.module" &&
         isa<gpu::GPUModuleOp>(op->getParentOp());
}
