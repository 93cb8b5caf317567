//===- CompilePasses.h - The driver's own MLIR passes ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_COMPILEPASSES_H
#define GPUSAFE_LIB_DRIVER_COMPILEPASSES_H

#include "GpuSafe/Driver/Compile.h"
#include "GpuSafe/Target/CodeGen/CodeGen.h"

#include "mlir/Pass/Pass.h"

namespace mlir::gpusafe {

/// The state that the passes of one compilation share.
struct CompileState {
  explicit CompileState(const CompileOptions &options);

  /// Copies the chip and the features of `codeGen.target` to `lowering`.
  void updateLoweringTarget();

  CompileOptions options;
  /// Its target and libraries grow by what the input's attributes request.
  CodeGenOptions codeGen;
  LoweringOptions lowering;
  /// Null if the passes do not run on the result of the parser.
  const RoundTripMetadata *metadata = nullptr;
  /// The gpu.module ops that existed before outlining, if that has run.
  std::optional<DenseSet<Operation *>> modulesBeforeOutlining;
  /// Whether the checker has reported an error.
  bool hasKernelErrors = false;
};

/// The passes, in the order in which `compile` runs them.
enum class CompileStep {
  VerifyTriple,
  DeclareBlockSizes,
  Repair,
  Check,
  LimitBlockSizes,
  MergeDeviceCode,
  RetargetFunctions,
  StripRoundTripMetadata,
  SetWaveSize,
};

/// Creates the pass for `step`. `state` must outlive it.
std::unique_ptr<Pass> createCompileStepPass(CompileStep step,
                                            CompileState &state);

/// Registers each step as a pass that has the option `target`.
void registerCompileStepPasses();

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_COMPILEPASSES_H
