//===- Target.cpp - The chip that code is compiled for --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/TargetParser.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;
using mlir::gpusafe::Target;

/// Each chip with the first PTX version that supports it, as in LLVM's
/// `getMinPTXVersionForSM`, which its headers do not expose.
static constexpr std::pair<StringLiteral, unsigned> nvidiaChips[] = {
    {"sm_75", 63},   {"sm_80", 70},   {"sm_86", 71},   {"sm_87", 74},
    {"sm_88", 90},   {"sm_89", 78},   {"sm_90", 78},   {"sm_90a", 80},
    {"sm_100", 86},  {"sm_100a", 86}, {"sm_100f", 88}, {"sm_101", 86},
    {"sm_101a", 86}, {"sm_101f", 88}, {"sm_103", 88},  {"sm_103a", 88},
    {"sm_103f", 88}, {"sm_110", 90},  {"sm_110a", 90}, {"sm_110f", 90},
    {"sm_120", 87},  {"sm_120a", 87}, {"sm_120f", 88}, {"sm_121", 88},
    {"sm_121a", 88}, {"sm_121f", 88}};

static Error createUnknownTargetError(StringRef name, const Twine &suggestion) {
  return createStringError("unknown target '" + name + "'; " + suggestion);
}

static Expected<Target> parseNVIDIATarget(StringRef name) {
  for (auto [chip, ptxVersion] : nvidiaChips) {
    if (chip != name)
      continue;
    Target target;
    target.triple = Triple("nvptx64-nvidia-cuda");
    target.chip = name;
    target.ptxVersion = ptxVersion;
    target.subgroupSize = 32;
    target.hasFma = true;
    return target;
  }
  return createUnknownTargetError(
      name,
      "for NVIDIA, use one of " + join(make_first_range(nvidiaChips), ", "));
}

static Expected<Target> parseAMDTarget(StringRef name) {
  AMDGPU::IsaVersion isa = AMDGPU::getIsaVersion(name);
  if (isa.Major < 9 || name.contains("generic"))
    return createUnknownTargetError(
        name, "for AMD, use a chip from gfx900 on, such as "
              "gfx90a, gfx942, gfx950, gfx1030, gfx1100 or "
              "gfx1201");
  Target target;
  target.triple = Triple("amdgcn-amd-amdhsa");
  target.chip = name;
  target.subgroupSize = isa.Major >= 10 ? 32 : 64;
  target.hasFma = true;
  target.hasLegacyFma = isa.Major > 10 || (isa.Major == 10 && isa.Minor >= 3);
  return target;
}

static Target getHostTarget() {
  Target target;
  target.triple = Triple(sys::getProcessTriple());
  target.chip = sys::getHostCPUName();
  StringMap<bool> hostFeatures = sys::getHostCPUFeatures();
  SmallVector<std::string> features;
  for (const auto &feature : hostFeatures)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(features);
  target.features = join(features, ",");
  target.hasFma = target.triple.isAArch64() || hostFeatures.lookup("fma");
  return target;
}

Expected<Target> Target::parse(StringRef name) {
  if (name.starts_with("sm_"))
    return parseNVIDIATarget(name);
  if (name.starts_with("gfx"))
    return parseAMDTarget(name);
  if (name == "host" || name == "native")
    return getHostTarget();

  Target target;
  target.chip = name == "x86_64" ? "x86-64" : name;
  if (name == "vulkan" || name == "dxil") {
    target.triple =
        Triple(name == "dxil" ? "dxil-pc-shadermodel6.6-compute"
                              : "spirv1.6-unknown-vulkan1.3-compute");
    target.subgroupSize = 0;
    return target;
  }
  if (X86::parseArchX86(target.chip, /*Only64Bit=*/true) != X86::CK_None) {
    target.triple = Triple("x86_64-unknown-linux-gnu");
    SmallVector<StringRef> features;
    X86::getFeaturesForCPU(target.chip, features);
    target.hasFma = is_contained(features, "fma");
    return target;
  }
  if (name == "aarch64" || name == "arm64")
    target.chip = "generic";
  if (AArch64::parseCpu(target.chip)) {
    target.triple = Triple("aarch64-unknown-linux-gnu");
    target.hasFma = true;
    return target;
  }
  return createUnknownTargetError(
      name, "use an NVIDIA chip (sm_90), an AMD chip (gfx942), "
            "vulkan, dxil, host, or an LLVM CPU name for x86-64 or AArch64 "
            "(x86-64-v3, neoverse-v2)");
}

const mlir::gpusafe::TargetInfo &Target::getInfo() const {
  return TargetInfo::get(triple);
}

mlir::gpusafe::Vendor Target::getVendor() const {
  return getInfo().getVendor();
}

StringRef Target::getDefaultChip(Vendor vendor) {
  if (vendor != Vendor::CPU)
    return vendor == Vendor::NVIDIA ? "sm_75" : "gfx90a";
  return Triple(sys::getProcessTriple()).isAArch64() ? "aarch64" : "x86-64";
}

Expected<unsigned> Target::parsePtxVersion(StringRef text) const {
  if (!triple.isNVPTX())
    return createStringError("only an sm_* target has a PTX version");
  SmallVector<std::string> supportedVersions;
  for (unsigned version = ptxVersion; version <= 90; ++version) {
    // PTX has no versions 6.6 to 6.9, 7.9 or 8.9.
    if ((version > 65 && version < 70) || version % 10 == 9)
      continue;
    supportedVersions.push_back(utostr(version / 10) + "." +
                                utostr(version % 10));
    if (text == supportedVersions.back())
      return version;
  }
  return createStringError(chip + " has no PTX version '" + text +
                           "'; use one of " + join(supportedVersions, ", "));
}

void Target::addFeatures(StringRef featureList) {
  for (StringRef feature : split(featureList, ',')) {
    unsigned version = 0;
    if (feature.starts_with("+ptx") && to_integer(feature.substr(4), version)) {
      ptxVersion = std::max(ptxVersion, version);
      continue;
    }
    // Clang repeats an NVIDIA chip among its features.
    if (feature.empty() || feature.starts_with("+sm_") ||
        is_contained(split(features, ','), feature))
      continue;
    features += (features.empty() ? "" : ",") + feature.str();
    if (getInfo().hasSelectableSubgroupSize() && feature == "+wavefrontsize64")
      subgroupSize = 64;
  }
}

std::string Target::getFeatureString() const {
  if (!triple.isNVPTX())
    return features;
  return "+ptx" + utostr(ptxVersion) + (features.empty() ? "" : "," + features);
}

llvm::Expected<Target> Target::parseGPU(llvm::StringRef name) {
  llvm::Expected<Target> target = parse(name);
  if (target && target->isCPU())
    return llvm::createStringError(
        "'" + name + "' is not a GPU; name one such as sm_90 or gfx942");
  return target;
}

bool mlir::gpusafe::hasHalfWavePermute(StringRef chip) {
  unsigned generation = AMDGPU::getIsaVersion(chip).Major;
  return generation == 10 || generation == 11;
}

unsigned mlir::gpusafe::getNVIDIAComputeCapability(StringRef chip) {
  unsigned capability = 0;
  if (chip.starts_with("sm_"))
    to_integer(chip.drop_front(3).take_while(isDigit), capability, 10);
  return capability;
}
