//===- Launch.cpp - Launch configurations ---------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;

std::optional<Dimensions> gpusafe::toDimensions(ArrayRef<int64_t> sizes) {
  Dimensions dimensions = {1, 1, 1};
  if (sizes.empty() || sizes.size() > dimensions.size())
    return std::nullopt;
  int64_t threadCount = 1;
  for (auto [size, dimension] : llvm::zip(sizes, dimensions)) {
    if (size < 1 || size > maxBlockThreads / threadCount)
      return std::nullopt;
    threadCount *= size;
    dimension = size;
  }
  return dimensions;
}

std::optional<Dimensions> gpusafe::parseDimensions(StringRef text) {
  SmallVector<int64_t, 3> sizes;
  for (StringRef size : llvm::split(text, ','))
    if (size.trim().getAsInteger(10, sizes.emplace_back()))
      return std::nullopt;
  return toDimensions(sizes);
}

std::optional<Dimensions> gpusafe::getConstantDimensions(ValueRange sizes) {
  return toDimensions(llvm::map_to_vector(sizes, [](Value size) -> int64_t {
    return getIntConstant(size).value_or(APInt()).getLimitedValue(INT_MAX);
  }));
}

/// Reads dimensions from an array, or from the text that imported LLVM IR has.
static std::optional<Dimensions> readDimensions(Attribute attribute) {
  if (auto text = dyn_cast<StringAttr>(attribute))
    return parseDimensions(text);
  auto array = dyn_cast<DenseI32ArrayAttr>(attribute);
  return array ? toDimensions(SmallVector<int64_t, 3>(array.asArrayRef()))
               : std::nullopt;
}

static void readLaunchAttribute(StringRef name, Attribute value,
                                bool exactSizesOnly, LaunchConfig &launch) {
  if (llvm::is_contained({"gpu.known_block_size", "hlsl.numthreads",
                          "nvvm.reqntid", "rocdl.reqd_work_group_size"},
                         name)) {
    launch.block = readDimensions(value);
  } else if (name == "gpu.known_cluster_size" || name == "nvvm.cluster_dim") {
    launch.cluster = readDimensions(value);
  } else if (name == "nvvm.maxntid") {
    // PTX bounds only the product: 16x16 threads satisfy `.maxntid 32, 8, 1`.
    std::optional<Dimensions> bound = readDimensions(value);
    if (!bound)
      return;
    launch.maxThreads = (*bound)[0] * (*bound)[1] * (*bound)[2];
    // Upstream lowers a known block size to this bound, so a multi-dimensional
    // bound is probably the exact size.
    if (!exactSizesOnly && !launch.block && launch.maxThreads != (*bound)[0])
      launch.block = bound;
  } else if (auto range = dyn_cast<StringAttr>(value);
             range && (name == "amdgpu-flat-work-group-size" ||
                       name == "rocdl.flat_work_group_size")) {
    if (auto maximum = parseDimensions(range.strref().split(',').second))
      launch.maxThreads = (*maximum)[0];
  }
}

static unsigned getWaveSize(StringRef chip, StringRef features) {
  if (features.contains("+wavefrontsize64"))
    return 64;
  llvm::AMDGPU::GPUKind kind = llvm::AMDGPU::parseArchAMDGCN(chip);
  if (kind == llvm::AMDGPU::GK_NONE)
    return features.contains("+wavefrontsize32") ? 32 : 0;
  return llvm::AMDGPU::getArchAttrAMDGCN(kind) & llvm::AMDGPU::FEATURE_WAVE32
             ? 32
             : 64;
}

static unsigned getDeclaredSubgroupSize(Operation *kernel) {
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel)) {
    if (function.getCConv() == LLVM::CConv::PTX_Kernel ||
        kernel->getDiscardableAttr("nvvm.kernel"))
      return 32;
    LLVM::TargetFeaturesAttr features = function.getTargetFeaturesAttr();
    StringRef chip = function.getTargetCpu().value_or("");
    if (chip.starts_with("sm_"))
      return 32;
    if (unsigned size =
            getWaveSize(chip, features ? features.getFeaturesString() : ""))
      return size;
  }
  for (Operation *outer = kernel->getParentOp(); outer;
       outer = outer->getParentOp()) {
    auto triple = outer->getAttrOfType<StringAttr>(
        LLVM::LLVMDialect::getTargetTripleAttrName());
    if (triple && triple.strref().starts_with("nvptx"))
      return 32;
    auto module = dyn_cast<gpu::GPUModuleOp>(outer);
    if (!module || !module.getTargets() || module.getTargetsAttr().size() != 1)
      continue;
    if (auto rocdl = findTargetAttr<ROCDL::ROCDLTargetAttr>(module))
      return getWaveSize(rocdl.getChip(), rocdl.getFeatures());
    if (findTargetAttr<NVVM::NVVMTargetAttr>(module))
      return 32;
  }
  return 0;
}

static ROCDL::ROCDLTargetAttr findAMDTarget(Operation *kernel) {
  auto module = kernel->getParentOfType<gpu::GPUModuleOp>();
  return module ? findTargetAttr<ROCDL::ROCDLTargetAttr>(module) : nullptr;
}

StringRef gpusafe::getDeclaredChip(Operation *kernel) {
  auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel);
  if (function && function.getTargetCpuAttr())
    return function.getTargetCpuAttr();
  ROCDL::ROCDLTargetAttr target = findAMDTarget(kernel);
  return target ? target.getChip() : "";
}

bool gpusafe::requestsWave64(Operation *kernel) {
  constexpr StringLiteral feature = "+wavefrontsize64";
  auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel);
  if (function && function.getTargetFeaturesAttr())
    return function.getTargetFeaturesAttr().contains(feature);
  ROCDL::ROCDLTargetAttr target = findAMDTarget(kernel);
  return target && target.getFeatures().contains(feature);
}

static void
forEachPassthroughAttribute(LLVM::LLVMFuncOp function,
                            function_ref<void(StringRef, Attribute)> visit) {
  if (ArrayAttr passthrough = function.getPassthroughAttr())
    for (Attribute entry : passthrough)
      if (auto pair = dyn_cast<ArrayAttr>(entry); pair && pair.size() == 2)
        if (auto name = dyn_cast<StringAttr>(pair[0]))
          visit(name, pair[1]);
}

Attribute gpusafe::findFunctionAttribute(Operation *op,
                                         StringRef attributeName) {
  Attribute found = op->getDiscardableAttr(attributeName);
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
    forEachPassthroughAttribute(function, [&](StringRef name, Attribute value) {
      if (name == attributeName)
        found = value;
    });
  return found;
}

LaunchConfig gpusafe::getDeclaredLaunchConfig(Operation *kernel,
                                              bool exactSizesOnly) {
  LaunchConfig launch;
  launch.subgroupSize = getDeclaredSubgroupSize(kernel);
  launch.hasHalfWavePermute = hasHalfWavePermute(getDeclaredChip(kernel));
  for (NamedAttribute attribute : kernel->getRawDictionaryAttrs())
    readLaunchAttribute(attribute.getName(), attribute.getValue(),
                        exactSizesOnly, launch);
  if (auto function = dyn_cast<gpu::GPUFuncOp>(kernel)) {
    if (Attribute size = function.getKnownBlockSizeAttr())
      launch.block = readDimensions(size);
    if (Attribute size = function.getKnownClusterSizeAttr())
      launch.cluster = readDimensions(size);
  } else if (auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel)) {
    if (Attribute size = function.getReqdWorkGroupSizeAttr())
      launch.block = readDimensions(size);
    forEachPassthroughAttribute(function, [&](StringRef name, Attribute value) {
      readLaunchAttribute(name, value, exactSizesOnly, launch);
    });
  } else if (auto op = dyn_cast<gpu::LaunchOp>(kernel)) {
    launch.block = getConstantDimensions(
        {op.getBlockSizeX(), op.getBlockSizeY(), op.getBlockSizeZ()});
    if (op.hasClusterSize())
      launch.cluster = getConstantDimensions(
          {op.getClusterSizeX(), op.getClusterSizeY(), op.getClusterSizeZ()});
  }
  if (launch.block)
    launch.maxThreads = maxBlockThreads;
  return launch;
}
