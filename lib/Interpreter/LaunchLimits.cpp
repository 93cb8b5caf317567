//===- LaunchLimits.cpp - Verifies a launch -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A launch must respect the interpreter's limits, the sizes that the kernel
// declares, and, if a target is given, the limits of that chip. Those come from
// the CUDA Programming Guide and from LLVM's description of AMD's chips.

#include "GpuSafe/Models/Launch.h"
#include "Machine/Launch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
struct ChipLimits {
  Dim3 block, grid;
  uint64_t workgroupBytes;
  unsigned clusterBlocks;
  SmallVector<unsigned, 2> subgroupSizes;
};

class LaunchVerifier {
public:
  LaunchVerifier(const Program &program, const interpreter::Launch &launch,
                 Location location)
      : program(program), launch(launch), geometry(launch.geometry),
        location(location) {}

  LogicalResult verifyInterpreterLimits();
  LogicalResult verifyDeclaredSizes();
  LogicalResult verifyChipLimits(const Target &target);

private:
  const Program &program;
  const interpreter::Launch &launch;
  const Geometry &geometry;
  Location location;
};
} // namespace

/// The largest cluster of any chip, in blocks.
static constexpr unsigned maxClusterBlocks = 16;

/// Returns the most shared memory, in KiB, that a block can request.
static unsigned getNVIDIASharedKiB(unsigned capability) {
  if (capability < 80)
    return 64;
  if (capability == 80 || capability == 87)
    return 163;
  return capability < 90 || capability >= 120 ? 99 : 227;
}

static ChipLimits getChipLimits(const Target &target,
                                const Geometry &geometry) {
  if (unsigned capability = getNVIDIAComputeCapability(target.chip))
    return {{1024, 1024, 64},
            {INT32_MAX, 65535, 65535},
            getNVIDIASharedKiB(capability) * uint64_t(1024),
            capability >= 90 ? maxClusterBlocks : 1,
            {32}};
  StringRef chip = target.chip;
  bool isGfx125 = chip.starts_with("gfx125");
  ChipLimits limits = {{1024, 1024, 1024},
                       {},
                       (isGfx125           ? 320
                        : chip == "gfx950" ? 160
                                           : 64) *
                           uint64_t(1024),
                       isGfx125 ? maxClusterBlocks : 1,
                       {}};
  // A dispatch packet holds the number of threads along each axis in 32 bits.
  for (unsigned axis = 0; axis < 3; ++axis)
    limits.grid[axis] = UINT32_MAX / geometry.block[axis];
  if (llvm::AMDGPU::getIsaVersion(chip).Major >= 10)
    limits.subgroupSizes.push_back(32);
  if (!isGfx125)
    limits.subgroupSizes.push_back(64);
  return limits;
}

LogicalResult LaunchVerifier::verifyInterpreterLimits() {
  const auto &[grid, block, subgroupSize, cluster] = geometry;
  if (llvm::is_contained(grid, 0) || llvm::is_contained(block, 0))
    return emitError(location)
           << "the grid size " << toString(grid) << " and the block size "
           << toString(block) << " must not contain 0";
  if (*llvm::max_element(block) > maxBlockSize ||
      geometry.getBlockSize() > maxBlockSize)
    return emitError(location) << "a block has at most " << maxBlockSize
                               << " threads, not " << toString(block);
  if (subgroupSize < 4 || subgroupSize > 64 ||
      !llvm::isPowerOf2_32(subgroupSize))
    return emitError(location)
           << "a subgroup has 4, 8, 16, 32 or 64 lanes, not " << subgroupSize;
  if (llvm::is_contained(cluster, 0) ||
      *llvm::max_element(cluster) > maxClusterBlocks ||
      llvm::product_of(cluster) > maxClusterBlocks)
    return emitError(location) << "a cluster has 1 to " << maxClusterBlocks
                               << " blocks, not " << toString(cluster);
  for (unsigned axis = 0; axis < 3; ++axis)
    if (grid[axis] % cluster[axis])
      return emitError(location)
             << "the grid size " << toString(grid)
             << " is not a multiple of the cluster size " << toString(cluster);
  for (const Variable &variable : program.variables)
    if (uint64_t size = variable.size.value_or(launch.sharedBytes);
        variable.space == MemorySpace::Workgroup && size > maxWorkgroupBytes)
      return emitError(location)
             << size << " bytes of workgroup memory exceed the limit of "
             << maxWorkgroupBytes;
  return success();
}

LogicalResult LaunchVerifier::verifyDeclaredSizes() {
  if (geometry.subgroupSize > 32 && program.wave32OnlyOp)
    return emitError(program.wave32OnlyOp->getLoc())
           << "'" << getDisplayName(program.wave32OnlyOp)
           << "' requires subgroups of at most 32 lanes, not "
           << geometry.subgroupSize;
  if (auto [size, op] = program.requiredSubgroupSize;
      op && size != geometry.subgroupSize)
    return emitError(op->getLoc())
           << "'" << getDisplayName(op) << "' requires subgroups of " << size
           << " lanes, not " << geometry.subgroupSize;
  if (isa<gpu::LaunchOp>(program.kernel) || program.isHost)
    return success();
  // Compilers rely on declared sizes, so any other size is undefined behaviour.
  for (auto [name, declared, actual] :
       {std::tuple("block", program.hints.block, geometry.block),
        std::tuple("grid", program.hints.grid, geometry.grid),
        std::tuple("cluster", program.hints.cluster, geometry.cluster)})
    if (declared && *declared != actual)
      return emitError(location)
             << "the kernel declares the " << name << " size "
             << toString(*declared) << ", not " << toString(actual);
  return success();
}

LogicalResult LaunchVerifier::verifyChipLimits(const Target &target) {
  ChipLimits limits = getChipLimits(target, geometry);
  for (auto [name, limit, actual] :
       {std::tuple("block", limits.block, geometry.block),
        std::tuple("grid", limits.grid, geometry.grid)})
    if (!std::ranges::equal(actual, limit, std::less_equal()))
      return emitError(location) << "the " << name << " size "
                                 << toString(actual) << " exceeds the limit of "
                                 << target.chip << ", " << toString(limit);
  if (unsigned limit =
          getDeclaredLaunchConfig(program.kernel, /*exactSizesOnly=*/true)
              .maxThreads;
      geometry.getBlockSize() > limit)
    return emitError(location)
           << "the kernel declares at most " << limit
           << " threads in a block, not " << geometry.getBlockSize();
  if (llvm::product_of(geometry.cluster) > limits.clusterBlocks)
    return emitError(location)
           << target.chip << " has no clusters, but the cluster size is "
           << toString(geometry.cluster);
  if (!llvm::is_contained(limits.subgroupSizes, geometry.subgroupSize)) {
    InFlightDiagnostic error = emitError(location)
                               << "a subgroup of " << target.chip << " has ";
    llvm::interleave(limits.subgroupSizes, error, " or ");
    return error << " lanes, not " << geometry.subgroupSize;
  }
  uint64_t size = launch.sharedBytes;
  for (const Variable &variable : program.variables)
    if (variable.space == MemorySpace::Workgroup && !variable.isReserved)
      size = llvm::SaturatingAdd(size, variable.size.value_or(0));
  if (size > limits.workgroupBytes)
    return emitError(location)
           << size << " bytes of workgroup memory exceed the limit of "
           << target.chip << ", " << limits.workgroupBytes;
  return success();
}

LogicalResult interpreter::verifyLaunch(const Program &program,
                                        const Launch &launch,
                                        std::optional<Location> location) {
  LaunchVerifier verifier(program, launch,
                          location.value_or(program.kernel->getLoc()));
  if (failed(verifier.verifyInterpreterLimits()) ||
      failed(verifier.verifyDeclaredSizes()))
    return failure();
  const std::optional<Target> &target = program.options.target;
  if (!target || !target->isGPU() || program.isHost)
    return success();
  return verifier.verifyChipLimits(*target);
}
