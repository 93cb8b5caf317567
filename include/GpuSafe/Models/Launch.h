//===- Launch.h - Launch configurations -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_LAUNCH_H
#define GPUSAFE_MODELS_LAUNCH_H

#include "mlir/IR/Operation.h"

#include <array>
#include <optional>

namespace mlir::gpusafe {

using Dimensions = std::array<unsigned, 3>;
/// The largest workgroup that any supported GPU has.
constexpr unsigned maxBlockThreads = 1024;

/// The known properties of a kernel's launch.
struct LaunchConfig {
  auto operator<=>(const LaunchConfig &) const = default;
  /// Returns the number of threads in a block, or an upper bound.
  unsigned getThreadCount() const {
    return block ? (*block)[0] * (*block)[1] * (*block)[2] : maxThreads;
  }

  /// The number of lanes in a subgroup, or 0 if it is unknown.
  unsigned subgroupSize = 0;
  std::optional<Dimensions> block;
  /// An upper bound on the thread count, for a block of unknown size.
  unsigned maxThreads = maxBlockThreads;
  /// The size of a cluster, in blocks.
  std::optional<Dimensions> cluster;
  /// Whether the chip is known to limit a permute to one half of a wave of 64.
  bool hasHalfWavePermute = false;
};

/// Returns `sizes`, padded with 1. Fails unless there are one to three, and
/// their product is from 1 to `maxBlockThreads`.
std::optional<Dimensions> toDimensions(ArrayRef<int64_t> sizes);
constexpr StringLiteral blockSizeRule =
    "a block size is X, X,Y or X,Y,Z, with 1 to 1024 threads in all";
/// Parses `text`, such as "16,16", under the rules of `toDimensions`.
std::optional<Dimensions> parseDimensions(StringRef text);
/// Applies `toDimensions` to `sizes`. Fails unless all are constants.
std::optional<Dimensions> getConstantDimensions(ValueRange sizes);

/// Returns the configuration in the attributes of the function `kernel` and of
/// its modules, or in the operands of a `gpu.launch`. Unless `exactSizesOnly`,
/// a multi-dimensional `nvvm.maxntid` counts as the block size.
LaunchConfig getDeclaredLaunchConfig(Operation *kernel,
                                     bool exactSizesOnly = false);
/// Returns the attribute `name` of `function`, which imported LLVM IR keeps as
/// text in `passthrough`, or null.
Attribute findFunctionAttribute(Operation *function, StringRef name);
/// Returns the `target-cpu` of `kernel`, or else its module's AMD chip, or else
/// an empty string.
StringRef getDeclaredChip(Operation *kernel);
/// Returns whether the target features of `kernel`, or else of its module,
/// contain `+wavefrontsize64`.
bool requestsWave64(Operation *kernel);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_LAUNCH_H
