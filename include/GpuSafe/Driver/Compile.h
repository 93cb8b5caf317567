//===- Compile.h - Compiles a source file to code -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_COMPILE_H
#define GPUSAFE_DRIVER_COMPILE_H

#include "GpuSafe/Driver/Manifest.h"
#include "GpuSafe/Driver/Pipelines.h"
#include "GpuSafe/Support/Instrumentation.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/IR/OperationSupport.h"
#include "llvm/Support/SourceMgr.h"

#include <map>
#include <memory>

namespace mlir::gpusafe {

/// The output format, in the order of the compilation stages.
enum class EmitKind {
  /// The whole module, with GpuSafe's passes applied and its ops lowered. Other
  /// ops are left for a host compiler.
  Upstream,
  /// The lowered LLVM dialect, for stock tools.
  MLIR,
  /// LLVM IR after optimisation.
  LLVM,
  Assembly,
  /// A cubin, an hsaco or an object file.
  Binary,
};

struct CompileOptions {
  Target target;
  EmitKind emit = EmitKind::Assembly;
  /// From 0 to 3.
  unsigned optLevel = 3;
  /// The PTX version to declare, such as 80. 0 selects a sufficient one.
  unsigned ptxVersion = 0;
  /// Whether to run the checker on GPU code, and to stop on its errors.
  bool check = true;
  /// `LoweringOptions` describes these three.
  bool protect = true;
  bool foldTails = true;
  std::optional<JumpThreading> threadJumps = std::nullopt;
  /// Whether to predicate the divergent branches that the checker would report.
  bool repair = false;
  /// The maximum number of threads; 0 is one for each core. The output does not
  /// depend on it.
  unsigned threads = 0;
  /// The flags for MLIR output.
  OpPrintingFlags printing = {};
  /// Whether to emit optimisation remarks as diagnostics. This replaces the
  /// remark engine of the context.
  bool remarks = false;
  InstrumentationOptions instrumentation = {};
  /// If not empty, the input and the output are LLVM IR, and only this pipeline
  /// runs. It has the syntax of `opt -passes`.
  std::string llvmPasses = {};
  /// Whether functions without debug information get line tables, from the
  /// locations of their ops.
  bool emitsLineTables = false;
  /// `LoweringOptions` describes these six.
  bool optimizeKernels = true;
  std::string variantBlockSize = {};
  std::string features = {};
  unsigned indexBitwidth = 0;
  bool kernelBarePointers = false;
  bool hostBarePointers = false;
  /// The block size to declare for the kernel of each name. The empty name
  /// stands for each other kernel that declares none.
  std::map<std::string, Dimensions> blockSizes = {};
  /// If not empty, the file to write the manifest to. A manifest allows launch
  /// variants.
  std::string manifestPath = {};
};

/// What a caller needs in order to launch the compiled code.
struct LaunchInterface {
  Manifest manifest;
  /// The input after outlining, in which each launch chooses its variant.
  OwningOpRef<ModuleOp> hostModule;
};

/// Compiles the main buffer of `sources`: MLIR text or bytecode, or LLVM text
/// or bitcode. Errors go to the diagnostic handlers of `context`, whose
/// registry must come from `registerAllDialects`. `*kernelHasErrors` is set if
/// the failure is an error of the checker, and not invalid input. If
/// `launchInterface` is not null, it is filled, and launch variants are
/// allowed.
FailureOr<std::string> compile(const std::shared_ptr<llvm::SourceMgr> &sources,
                               MLIRContext &context,
                               const CompileOptions &options,
                               bool *kernelHasErrors = nullptr,
                               LaunchInterface *launchInterface = nullptr);

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_COMPILE_H
