//===- Resources.h - Handles of buffers, textures and images --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_RESOURCES_H
#define GPUSAFE_MODELS_RESOURCES_H

#include "mlir/Dialect/SPIRV/IR/SPIRVTypes.h"
#include "mlir/IR/Operation.h"

#include <optional>

namespace mlir::gpusafe {

/// AMD's address spaces for a buffer descriptor with an offset, and without
/// one.
constexpr unsigned fatPointerSpace = 7, descriptorSpace = 8;
bool isPointerTo(Value value, unsigned addressSpace);

/// An access through a handle that the hardware reads once for a whole
/// subgroup: an AMD buffer descriptor or an NVIDIA texture.
struct HandleAccess {
  /// `Other` is an atomic or volatile access, a copy, or a view.
  enum Effect { Load, Store, Other };

  OpOperand *handle;
  Effect effect;
  bool isTexture = false;
};
std::optional<HandleAccess> getHandleAccess(Operation *op);
bool hasHandleAccess(Operation *root);

/// Returns the operands from which `op` builds a handle, if that is its only
/// effect. `op` may be null.
MutableArrayRef<OpOperand> getHandleComponents(Operation *op);

/// Returns the operands that select `handle`: the indices into the table that
/// it is loaded from, or else the uses of its components.
SmallVector<OpOperand *, 2> getResourceIndexOperands(OpOperand &handle);

/// Returns the indices with which `op` selects a resource from an array: a
/// memref from a table, a SPIR-V descriptor, or an `llvm.spv` or `llvm.dx`
/// handle.
MutableArrayRef<OpOperand> getLookupIndices(Operation *op);

/// Returns whether `op` creates an `llvm.spv` or `llvm.dx` handle from a
/// binding, which need not be an array.
bool isShaderBinding(Operation *op);
/// Returns whether `op` derives a pointer, or a counter's handle, from the
/// handle in its first operand.
bool isShaderView(Operation *op);
/// Returns the name of the intrinsic that marks an index of `binding` as
/// nonuniform.
StringRef getNonUniformIntrinsicName(Operation *binding);
/// Returns whether `op` is such an intrinsic or a `gpusafe.nonuniform`.
bool isNonUniformAnnotation(Operation *op);
/// The name of the attribute for SPIR-V's `NonUniform` decoration.
constexpr StringLiteral nonUniformDecoration = "non_uniform";

/// The pointee of a SPIR-V pointer, as `rank` levels of arrays around `type`.
struct DescriptorArray {
  static DescriptorArray get(spirv::PointerType pointer);
  /// Returns whether the elements are storage buffers in the older spelling,
  /// which has the storage class `Uniform`.
  bool isBufferBlock() const;

  Type type;
  unsigned rank = 0;
};

/// Returns the capability that a nonuniform index needs, for an array of
/// buffers or samplers in `storage`.
spirv::Capability getIndexingCapability(spirv::StorageClass storage);
/// Returns the capability that a nonuniform index needs, for an array of
/// images.
spirv::Capability getIndexingCapability(spirv::Dim dim,
                                        spirv::ImageSamplerUseInfo use);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_RESOURCES_H
