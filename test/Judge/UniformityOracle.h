//===- UniformityOracle.h - Tests the uniformity analysis -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_UNIFORMITYORACLE_H
#define GPUSAFE_TEST_JUDGE_UNIFORMITYORACLE_H

#include "GpuSafe/IR/LaneBehavior.h"
#include "GpuSafe/Interpreter/Kernel.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe::judge {

/// Compares the uniformity that the analysis reports for each value in a module
/// with the values that the interpreter computes.
class UniformityOracle {
public:
  /// Analyzes `module`. The interpreter observes only definitions, so this
  /// inserts a copy of each branch condition and each stored or returned value
  /// at its use, which exposes temporal divergence.
  explicit UniformityOracle(ModuleOp module);

  void startLaunch(unsigned subgroupSize);
  void observe(const interpreter::Observation &observation);
  /// Returns the first unsound result that the current launch has exposed.
  const std::optional<std::string> &getViolation() const { return violation; }

private:
  struct Expectation {
    Uniformity level;
    /// Whether no thread defines the value twice, so that blocks can be
    /// compared.
    bool executesOnce;
  };

  DenseMap<Value, Expectation> expectations;
  /// The first observed bits of each value that must be uniform in the grid.
  DenseMap<Value, uint64_t> gridUniformValues;
  std::optional<std::string> violation;
  unsigned subgroupSize = 0;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_UNIFORMITYORACLE_H
