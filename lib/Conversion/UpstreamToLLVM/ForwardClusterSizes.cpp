//===- ForwardClusterSizes.cpp - Cluster sizes of a launch ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In `gpu.launch clusters(...) in (%size_x = %x, ...)`, each use of the block
// argument `%size_x` becomes a use of the operand `%x`.

#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_FORWARDCLUSTERSIZES
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;

GPUSAFE_STATISTIC(numForwardedClusterSizes, "convert-upstream",
                  "Number of launches whose cluster size is forwarded");

namespace {
struct ForwardClusterSizesPass
    : gpusafe::impl::ForwardClusterSizesBase<ForwardClusterSizesPass> {
  void runOnOperation() override;
};
} // namespace

// WORKAROUND(gpu-launch-cluster-size, unreported): Outlining replaces the
// number of blocks in a cluster with the number of clusters in the grid.
void ForwardClusterSizesPass::runOnOperation() {
  getOperation()->walk([](gpu::LaunchOp launch) {
    std::optional<gpu::KernelDim3> arguments = launch.getClusterSize();
    if (!arguments)
      return;
    GPUSAFE_DEBUG("convert-upstream")
        << launch.getLoc() << ": the cluster size of gpu.launch is forwarded";
    ++numForwardedClusterSizes;
    arguments->x.replaceAllUsesWith(launch.getClusterSizeX());
    arguments->y.replaceAllUsesWith(launch.getClusterSizeY());
    arguments->z.replaceAllUsesWith(launch.getClusterSizeZ());
  });
}
