//===- Pipelines.h - The pipelines under test -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_PIPELINES_H
#define GPUSAFE_TEST_JUDGE_PIPELINES_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::gpusafe::judge {

/// Receives the code after each stage of a pipeline.
using StageCallback = function_ref<void(StringRef stage, ModuleOp code)>;

/// The kernels of a batch have seeds in one aligned range of this length, and
/// are compiled with the same options.
constexpr uint64_t numSeedsPerRange = 100;

struct PipelineOptions {
  /// Whether protection is enabled. Without it, mismatches are expected.
  bool protect = true;
  /// Whether the `ptx` pipeline has GpuSafe's workarounds for LLVM. Without
  /// them, mismatches are expected.
  bool hasWorkarounds = true;
  /// Whether the kernel passes run. They add and merge collectives, so the
  /// participants are then not compared.
  bool optimizeKernels = false;
};

struct PipelineContext {
  /// The input, which contains one gpu.module and is not modified.
  ModuleOp source;
  /// The seed of one of its kernels.
  uint64_t seed;
  const Target &target;
  PipelineOptions options;
  StageCallback onStage;
};

struct Pipeline {
  bool supports(const Target &target) const {
    return !emitsPTX || target.triple.isNVPTX();
  }

  StringRef name;
  /// Whether a mismatch is a failure. Stock pipelines are only baselines.
  bool isGpuSafe;
  LogicalResult (*run)(const PipelineContext &);
  bool emitsPTX = false;
};

ArrayRef<Pipeline> getPipelines();

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_PIPELINES_H
