//===- TargetInfo.cpp - The target interface ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/TargetInfo.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
class CPUTargetInfo final : public TargetInfo {
  TargetKind getKind() const override { return TargetKind::CPU; }
  Vendor getVendor() const override { return Vendor::CPU; }
  StringRef getVendorName() const override { return "cpu"; }
};

/// The driver that compiles a shader knows the GPU, and GpuSafe does not.
class ShaderTargetInfo final : public TargetInfo {
public:
  explicit ShaderTargetInfo(TargetKind kind) : kind(kind) {}

private:
  TargetKind getKind() const override { return kind; }
  /// The passes select a shader as `vendor=cpu chip=vulkan` or `chip=dxil`.
  Vendor getVendor() const override { return Vendor::CPU; }
  StringRef getVendorName() const override { return "cpu"; }
  bool isShader() const override { return true; }
  bool ownsOpPrefix(StringRef prefix) const override {
    return prefix == (kind == TargetKind::SPIRV ? "spv" : "dx");
  }

  TargetKind kind;
};

class NVPTXTargetInfo final : public TargetInfo {
  TargetKind getKind() const override { return TargetKind::NVPTX; }
  Vendor getVendor() const override { return Vendor::NVIDIA; }
  StringRef getVendorName() const override { return "nvidia"; }
  bool isGPU() const override { return true; }

  bool ownsOpPrefix(StringRef prefix) const override {
    return prefix == "nvvm" || prefix == "nvgpu";
  }
  std::optional<ChipAndFeatures>
  readTargetAttr(Attribute targetAttr) const override {
    if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(targetAttr))
      return ChipAndFeatures{nvvm.getChip(), nvvm.getFeatures()};
    return std::nullopt;
  }

  bool hasMemberMasks() const override { return true; }
  bool hasClusters(StringRef chip) const override {
    return getNVIDIAComputeCapability(chip) >= 90;
  }

  bool compilesAssemblyAtLoadTime() const override { return true; }

  ResourceHandleKind getResourceHandleKind() const override {
    return ResourceHandleKind::Texture;
  }
  unsigned getMinWaterfallGroupSize() const override { return 3; }
  bool infersUniformityFromBlockSize() const override { return true; }

  bool hasClampedShift() const override { return true; }
  bool hasShortClampedShiftSequence(Type) const override { return true; }
  bool hasShortLegacyMulSequence(Type type) const override {
    return getElementTypeOrSelf(type).isF32();
  }
  bool hasShortLegacyFmaSequence(Type type) const override {
    return getElementTypeOrSelf(type).isF32();
  }
  bool hasByteDotProduct() const override { return true; }
};

class AMDGPUTargetInfo final : public TargetInfo {
  TargetKind getKind() const override { return TargetKind::AMDGPU; }
  Vendor getVendor() const override { return Vendor::AMD; }
  StringRef getVendorName() const override { return "amd"; }
  bool isGPU() const override { return true; }

  bool ownsOpPrefix(StringRef prefix) const override {
    return prefix == "rocdl" || prefix == "amdgpu" || prefix == "amdgcn";
  }
  std::optional<ChipAndFeatures>
  readTargetAttr(Attribute targetAttr) const override {
    if (auto rocdl = dyn_cast<ROCDL::ROCDLTargetAttr>(targetAttr))
      return ChipAndFeatures{rocdl.getChip(), rocdl.getFeatures()};
    return std::nullopt;
  }

  bool hasSelectableSubgroupSize() const override { return true; }
  bool hasClusters(StringRef chip) const override {
    return chip.starts_with("gfx125");
  }
  bool hasScalarRegisters() const override { return true; }
  bool restrictsWorkgroupMemoryToKernels() const override { return true; }
  unsigned getStackAddressSpace() const override {
    return llvm::AMDGPUAS::PRIVATE_ADDRESS;
  }

  bool hasCodeObjectVersion() const override { return true; }
  bool hasBlockSizeRange() const override { return true; }

  ResourceHandleKind getResourceHandleKind() const override {
    return ResourceHandleKind::BufferDescriptor;
  }

  /// No instruction shifts packed elements of fewer than 16 bits.
  bool hasShortClampedShiftSequence(Type type) const override {
    auto vector = dyn_cast<VectorType>(type);
    return !vector || vector.getElementType().isIndex() ||
           vector.getElementTypeBitWidth() >= 16;
  }
  bool hasLegacyMul(Type elementType) const override {
    return elementType.isF32();
  }
  bool hasShortLegacyMulSequence(Type type) const override {
    return type.isF16();
  }
  bool benefitsFromJumpThreading() const override { return true; }
};
} // namespace

static const TargetInfo &getTargetInfo(TargetKind kind) {
  static const CPUTargetInfo cpu;
  static const NVPTXTargetInfo nvptx;
  static const AMDGPUTargetInfo amdgpu;
  static const ShaderTargetInfo spirv(TargetKind::SPIRV);
  static const ShaderTargetInfo dxil(TargetKind::DXIL);
  switch (kind) {
  case TargetKind::CPU:
    return cpu;
  case TargetKind::NVPTX:
    return nvptx;
  case TargetKind::AMDGPU:
    return amdgpu;
  case TargetKind::SPIRV:
    return spirv;
  case TargetKind::DXIL:
    return dxil;
  }
  llvm_unreachable("unknown target kind");
}

const TargetInfo &TargetInfo::get(const llvm::Triple &triple) {
  if (triple.isNVPTX())
    return getTargetInfo(TargetKind::NVPTX);
  if (triple.isAMDGCN())
    return getTargetInfo(TargetKind::AMDGPU);
  if (triple.isSPIRVLogical())
    return getTargetInfo(TargetKind::SPIRV);
  return getTargetInfo(triple.isDXIL() ? TargetKind::DXIL : TargetKind::CPU);
}

const TargetInfo &TargetInfo::get(Vendor vendor, StringRef chip) {
  if (vendor == Vendor::NVIDIA)
    return getTargetInfo(TargetKind::NVPTX);
  if (vendor == Vendor::AMD)
    return getTargetInfo(TargetKind::AMDGPU);
  if (chip == "vulkan")
    return getTargetInfo(TargetKind::SPIRV);
  return getTargetInfo(chip == "dxil" ? TargetKind::DXIL : TargetKind::CPU);
}
