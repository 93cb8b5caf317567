//===- Target.h - The chip that code is compiled for ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A `Target` is the result of parsing a name such as `sm_90`, `gfx942`,
// `vulkan` or `x86-64-v3`. It holds what varies between the chips of one
// family. TargetInfo.h has the interface to the family.

#ifndef GPUSAFE_MODELS_TARGET_H
#define GPUSAFE_MODELS_TARGET_H

#include "llvm/Support/AMDGPUAddrSpace.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/TargetParser/Triple.h"

#include <string>

namespace mlir::gpusafe {

class TargetInfo;

/// The values of the pass option `vendor`. A shader is selected as `CPU` with
/// the chip `vulkan` or `dxil`. To distinguish targets, query `TargetInfo`.
enum class Vendor { CPU, NVIDIA, AMD };

/// LLVM's address space for workgroup memory. Upstream has a name for each
/// vendor's, and code that serves both relies on their being equal.
constexpr unsigned workgroupAddressSpace = llvm::AMDGPUAS::LOCAL_ADDRESS;
static_assert(workgroupAddressSpace == llvm::NVPTXAS::ADDRESS_SPACE_SHARED);

struct Target {
  /// Reads `sm_*`, `gfx*`, `vulkan`, `dxil`, `host`, or an LLVM CPU name for
  /// x86-64 or AArch64.
  static llvm::Expected<Target> parse(llvm::StringRef name);

  /// Reads `name` as `parse` does, and fails if it names a CPU.
  static llvm::Expected<Target> parseGPU(llvm::StringRef name);

  /// Returns the chip to assume when none is named. Code for it is also correct
  /// on later chips.
  static llvm::StringRef getDefaultChip(Vendor vendor);

  /// Reads `text`, a PTX version such as "8.0". Fails unless LLVM supports that
  /// version for this chip.
  llvm::Expected<unsigned> parsePtxVersion(llvm::StringRef text) const;
  /// Adds the comma-separated LLVM features in `featureList`. A `+ptx` feature
  /// can only raise `ptxVersion`.
  void addFeatures(llvm::StringRef featureList);
  /// Returns the features in the format of `llvm::TargetMachine`.
  std::string getFeatureString() const;

  /// Returns the interface to the family of this chip.
  const TargetInfo &getInfo() const;
  Vendor getVendor() const;
  /// Exactly one of the next three predicates holds.
  bool isGPU() const { return triple.isNVPTX() || triple.isAMDGCN(); }
  bool isShader() const { return triple.isSPIRVLogical() || triple.isDXIL(); }
  bool isCPU() const { return !isGPU() && !isShader(); }
  /// Copies the stage and the version of a shader from `declaredTriple`, if
  /// that has the same architecture.
  void adoptShaderStage(const llvm::Triple &declaredTriple) {
    if (isShader() && declaredTriple.getArch() == triple.getArch())
      triple = declaredTriple;
  }

  llvm::Triple triple;
  std::string chip;
  /// LLVM subtarget features beyond the chip's own, the PTX version aside.
  std::string features;
  /// The PTX version that code may rely on: 78 for 7.8. `parse` sets the lowest
  /// that supports the chip.
  unsigned ptxVersion = 0;
  /// The number of lanes: 1 for a CPU, and 0 for a shader, whose driver chooses
  /// it.
  unsigned subgroupSize = 1;
  /// Whether an f32 or f64 fused multiply-add is one instruction.
  bool hasFma = false;
  /// Whether the chip has `v_fma_legacy_f32`.
  bool hasLegacyFma = false;
};

/// Whether `ds_permute_b32` and `ds_bpermute_b32` treat a wave of 64 on `chip`
/// as two waves of 32.
bool hasHalfWavePermute(llvm::StringRef chip);

/// Returns 90 for the `chip` "sm_90a", and 0 for a name of another form.
unsigned getNVIDIAComputeCapability(llvm::StringRef chip);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_TARGET_H
