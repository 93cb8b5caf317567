//===- Capabilities.cpp - The capabilities that a module needs ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each capability requires a device feature, so none may be missing or
// unneeded. Those that post-processing can change are computed again:
//
//   %half = OpTypeFloat 16                          Float16
//   %data = OpVariable %halves StorageBuffer        StorageBuffer16BitAccess

#include "GpuSafe/Models/Resources.h"
#include "Module.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/Sequence.h"

#include <set>

using namespace llvm;
using namespace gpusafe_spirv;
using mlir::spirv::Capability;
using mlir::spirv::Decoration;
using mlir::spirv::StorageClass;

/// For each kind of descriptor, the capabilities for a nonuniform and for a
/// dynamically uniform index.
constexpr std::pair<Capability, Capability> indexingCapabilities[] = {
    {Capability::UniformBufferArrayNonUniformIndexing,
     Capability::UniformBufferArrayDynamicIndexing},
    {Capability::StorageBufferArrayNonUniformIndexing,
     Capability::StorageBufferArrayDynamicIndexing},
    {Capability::SampledImageArrayNonUniformIndexing,
     Capability::SampledImageArrayDynamicIndexing},
    {Capability::StorageImageArrayNonUniformIndexing,
     Capability::StorageImageArrayDynamicIndexing},
    {Capability::InputAttachmentArrayNonUniformIndexing,
     Capability::InputAttachmentArrayDynamicIndexing},
    {Capability::UniformTexelBufferArrayNonUniformIndexing,
     Capability::UniformTexelBufferArrayDynamicIndexing},
    {Capability::StorageTexelBufferArrayNonUniformIndexing,
     Capability::StorageTexelBufferArrayDynamicIndexing}};

static bool isRecomputed(Capability capability) {
  using enum Capability;
  return is_contained({Int8, Int16, Int64, Float16, Float64, Linkage},
                      capability) ||
         is_contained(make_second_range(indexingCapabilities), capability);
}

namespace {
class CapabilityCollector {
public:
  explicit CapabilityCollector(const SPIRVModule &module) : module(module) {
    for (const SPIRVInstruction &instruction : module.instructions)
      visit(instruction);
  }

  std::set<Capability> capabilities = {Capability::Shader};

private:
  void visit(const SPIRVInstruction &instruction) {
    using enum Capability;
    StringRef name = instruction.name;
    if (name == "OpDecorate") {
      auto decoration = Decoration(instruction.getLiteral(1));
      if (decoration == Decoration::LinkageAttributes)
        capabilities.insert(Linkage);
      if (decoration == Decoration::NonUniform) {
        capabilities.insert(ShaderNonUniform);
        nonUniformIds.insert(instruction.getId(0));
      }
    } else if (name == "OpTypeInt" && instruction.getLiteral(1) != 32) {
      unsigned width = instruction.getLiteral(1);
      capabilities.insert(width == 8 ? Int8 : width == 16 ? Int16 : Int64);
    } else if (name == "OpTypeFloat" && instruction.getLiteral(1) != 32) {
      capabilities.insert(instruction.getLiteral(1) == 16 ? Float16 : Float64);
    } else if (name == "OpTypeImage") {
      visitImageFormat(mlir::spirv::ImageFormat(instruction.getLiteral(7)));
    } else if (name == "OpVariable") {
      visitVariable(instruction);
    } else if (name.ends_with("AccessChain")) {
      visitAccessChain(instruction);
    } else if (name.starts_with("OpAtomic")) {
      const SPIRVInstruction &pointer = module.getDefinition(
          instruction.getId(instruction.hasResult ? 2 : 0));
      if (getScalarWidths(getPointeeType(pointer)) & 64)
        capabilities.insert(Int64Atomics);
    }
  }

  // WORKAROUND(spirv-image-formats, llvm/llvm-project#192486): An image of a
  // format such as Rg32f lacks its capability.
  void visitImageFormat(mlir::spirv::ImageFormat format) {
    using enum mlir::spirv::ImageFormat;
    if (format >= R64ui)
      capabilities.insert(Capability::Int64ImageEXT);
    else if (!is_contained({Unknown, Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm,
                            Rgba32i, Rgba16i, Rgba8i, R32i, Rgba32ui, Rgba16ui,
                            Rgba8ui, R32ui},
                           format))
      capabilities.insert(Capability::StorageImageExtendedFormats);
  }

  const SPIRVInstruction &
  getPointeeType(const SPIRVInstruction &pointer) const {
    return module.getDefinition(
        module.getDefinition(pointer.getId(1)).getId(2));
  }

  /// Returns the bitwise or of the widths of the scalars in `type`.
  unsigned getScalarWidths(const SPIRVInstruction &type) const {
    if (type.name == "OpTypeInt" || type.name == "OpTypeFloat")
      return type.getLiteral(1);
    if (type.name.ends_with("Array") || type.name == "OpTypeVector")
      return getScalarWidths(module.getDefinition(type.getId(1)));
    unsigned widths = 0;
    if (type.name == "OpTypeStruct")
      for (unsigned index : seq(1u, type.getOperandCount()))
        widths |= getScalarWidths(module.getDefinition(type.getId(index)));
    return widths;
  }

  /// Returns the type of `variable` if it is an array of descriptors.
  const SPIRVInstruction *
  getDescriptorArray(const SPIRVInstruction &variable) const {
    using enum StorageClass;
    if (variable.name != "OpVariable" ||
        !is_contained({StorageBuffer, Uniform, UniformConstant},
                      StorageClass(variable.getLiteral(2))))
      return nullptr;
    const SPIRVInstruction &type = getPointeeType(variable);
    return type.name.ends_with("Array") ? &type : nullptr;
  }

  void visitVariable(const SPIRVInstruction &variable) {
    using enum Capability;
    const SPIRVInstruction *array = getDescriptorArray(variable);
    if (array && array->name == "OpTypeRuntimeArray")
      capabilities.insert(RuntimeDescriptorArray);
    unsigned widths = getScalarWidths(getPointeeType(variable));
    auto require = [&](unsigned width, Capability capability) {
      if (widths & width)
        capabilities.insert(capability);
    };
    switch (StorageClass(variable.getLiteral(2))) {
    case StorageClass::StorageBuffer:
      require(8, StorageBuffer8BitAccess);
      return require(16, StorageBuffer16BitAccess);
    case StorageClass::Uniform:
      require(8, UniformAndStorageBuffer8BitAccess);
      return require(16, StorageUniform16);
    case StorageClass::PushConstant:
      require(8, StoragePushConstant8);
      return require(16, StoragePushConstant16);
    case StorageClass::Input:
    case StorageClass::Output:
      return require(16, StorageInputOutput16);
    default:
      return;
    }
  }

  void visitAccessChain(const SPIRVInstruction &chain) {
    const SPIRVInstruction &variable = module.getDefinition(chain.getId(2));
    const SPIRVInstruction *array = getDescriptorArray(variable);
    if (!array || chain.getOperandCount() < 4 ||
        module.getDefinition(chain.getId(3)).name.contains("Constant"))
      return;
    const SPIRVInstruction &element = module.getDefinition(array->getId(1));
    Capability nonUniform =
        element.name == "OpTypeImage"
            ? mlir::gpusafe::getIndexingCapability(
                  mlir::spirv::Dim(element.getLiteral(2)),
                  mlir::spirv::ImageSamplerUseInfo(element.getLiteral(6)))
            : mlir::gpusafe::getIndexingCapability(
                  StorageClass(variable.getLiteral(2)));
    if (nonUniformIds.contains(chain.getId(0)))
      capabilities.insert(nonUniform);
    // A nonuniform index is a dynamic one too.
    for (auto [candidate, dynamic] : indexingCapabilities)
      if (candidate == nonUniform)
        capabilities.insert(dynamic);
  }

  const SPIRVModule &module;
  DenseSet<Id> nonUniformIds;
};
} // namespace

void gpusafe_spirv::updateCapabilities(SPIRVModule &module) {
  module.instructions.remove_if([](const SPIRVInstruction &instruction) {
    return instruction.name == "OpCapability" &&
           isRecomputed(Capability(instruction.getLiteral(0)));
  });
  for (Capability capability : CapabilityCollector(module).capabilities) {
    module.declare("OpCapability", createLiteral(capability));
    auto requireExtension = [&](Capability first, Capability last,
                                unsigned coreMinorVersion,
                                StringRef extension) {
      if (capability >= first && capability <= last &&
          module.getVersion() < VersionTuple(1, coreMinorVersion))
        module.declareExtension(extension);
    };
    using enum Capability;
    if (capability == Int64ImageEXT)
      module.declareExtension("SPV_EXT_shader_image_int64");
    requireExtension(StorageBuffer16BitAccess, StorageInputOutput16, 3,
                     "SPV_KHR_16bit_storage");
    requireExtension(StorageBuffer8BitAccess, StoragePushConstant8, 5,
                     "SPV_KHR_8bit_storage");
    requireExtension(ShaderNonUniform,
                     StorageTexelBufferArrayNonUniformIndexing, 5,
                     "SPV_EXT_descriptor_indexing");
  }
}
