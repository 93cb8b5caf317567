//===- TargetInfo.h - The target interface --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `TargetInfo` answers the questions that passes ask about a family of targets:
// what its hardware has, and how its back end behaves. A pass asks for the fact
// that it depends on, and does not test the vendor:
//
//   if (target.getInfo().hasClampedShift()) ...
//
// `Target` describes one chip of a family. The hooks that create ops are in
// `TargetLoweringInfo`, and those that run LLVM passes are in lib/Target. Both
// are selected by `getKind`.

#ifndef GPUSAFE_MODELS_TARGETINFO_H
#define GPUSAFE_MODELS_TARGETINFO_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Types.h"

#include <optional>

namespace mlir::gpusafe {

/// The families of targets. The last two are shaders.
enum class TargetKind { CPU, NVPTX, AMDGPU, SPIRV, DXIL };

/// The operand that hardware reads once for a subgroup, in a resource access.
enum class ResourceHandleKind { None, Texture, BufferDescriptor };

/// The contents of an #nvvm.target or a #rocdl.target.
struct ChipAndFeatures {
  StringRef chip;
  StringRef features;
};

/// Each implementation is stateless. A query that it does not override is
/// false.
class TargetInfo {
public:
  virtual ~TargetInfo() = default;

  /// An empty `triple` is a CPU's.
  static const TargetInfo &get(const llvm::Triple &triple);
  /// Returns the family that the pass options `vendor` and `chip` select.
  /// `chip` only distinguishes a shader from a CPU, and need not be valid.
  static const TargetInfo &get(Vendor vendor, StringRef chip = {});

  virtual TargetKind getKind() const = 0;
  /// Returns the value of the option `vendor` that selects this family.
  virtual Vendor getVendor() const = 0;
  /// Returns the spelling of `getVendor()` on the command line.
  virtual StringRef getVendorName() const = 0;
  /// Whether the target runs kernels of the gpu dialect.
  virtual bool isGPU() const { return false; }
  virtual bool isShader() const { return false; }

  /// Whether the ops and intrinsics whose names start with `prefix`, such as
  /// "nvvm" or "amdgcn", belong to this family alone.
  virtual bool ownsOpPrefix(StringRef prefix) const { return false; }
  /// Reads `targetAttr`, an entry of a gpu.module's targets, if it belongs to
  /// this family.
  virtual std::optional<ChipAndFeatures>
  readTargetAttr(Attribute targetAttr) const {
    return std::nullopt;
  }

  //===--------------------------------------------------------------------===//
  // Execution model
  //===--------------------------------------------------------------------===//

  /// Whether a target feature of each function selects the subgroup size.
  virtual bool hasSelectableSubgroupSize() const { return false; }
  /// Whether a subgroup operation takes a mask of its participants, and waits
  /// for them.
  virtual bool hasMemberMasks() const { return false; }
  /// Whether `chip` can group blocks into clusters.
  virtual bool hasClusters(StringRef chip) const { return false; }
  /// Whether a subgroup shares scalar registers. The back end then reads
  /// vectors and pointers from one lane, and loads from constant memory into
  /// those registers, while any other load gives each lane its own value.
  virtual bool hasScalarRegisters() const { return false; }
  /// Whether only a kernel, and not its callees, can add workgroup memory.
  virtual bool restrictsWorkgroupMemoryToKernels() const { return false; }
  /// Returns the LLVM address space of an `alloca`.
  virtual unsigned getStackAddressSpace() const { return 0; }

  //===--------------------------------------------------------------------===//
  // Binaries
  //===--------------------------------------------------------------------===//

  /// Whether the layout of the hidden kernel arguments depends on a code object
  /// version.
  virtual bool hasCodeObjectVersion() const { return false; }
  /// Whether a kernel is compiled for a range of block sizes, whose maximum
  /// limits its registers.
  virtual bool hasBlockSizeRange() const { return false; }
  /// Whether the runtime takes assembly, and compiles it when it loads it.
  virtual bool compilesAssemblyAtLoadTime() const { return false; }

  //===--------------------------------------------------------------------===//
  // Resource handles
  //===--------------------------------------------------------------------===//

  virtual ResourceHandleKind getResourceHandleKind() const {
    return ResourceHandleKind::None;
  }
  /// Returns the fewest accesses for which one shared waterfall loop is shorter
  /// than the back end's loop around each access.
  virtual unsigned getMinWaterfallGroupSize() const { return 2; }
  /// Whether the final compiler derives subgroup uniformity from the required
  /// block size of a kernel.
  virtual bool infersUniformityFromBlockSize() const { return false; }

  //===--------------------------------------------------------------------===//
  // Instruction costs
  //===--------------------------------------------------------------------===//

  /// Whether a shift instruction clamps its amount to the bit width.
  virtual bool hasClampedShift() const { return false; }
  /// Whether a clamped shift of `type`, a scalar or a vector, is lowered to
  /// fewer instructions than a compare, a shift and a select.
  virtual bool hasShortClampedShiftSequence(Type type) const { return false; }
  /// Whether the legacy product of `elementType` is one instruction.
  virtual bool hasLegacyMul(Type elementType) const { return false; }
  /// Whether the legacy product of `type`, a scalar or a vector, has a sequence
  /// that is one instruction shorter than the portable one.
  virtual bool hasShortLegacyMulSequence(Type type) const { return false; }
  /// Whether the legacy fma of `type` with `nsz` has a sequence that is shorter
  /// than the portable one.
  virtual bool hasShortLegacyFmaSequence(Type type) const { return false; }
  /// Whether NVIDIA's `dp4a`, which adds four products of bytes, is available.
  virtual bool hasByteDotProduct() const { return false; }
  /// Whether threading uniform jumps shortens code; see docs/measurements.md.
  virtual bool benefitsFromJumpThreading() const { return false; }
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_TARGETINFO_H
