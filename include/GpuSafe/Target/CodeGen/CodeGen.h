//===- CodeGen.h - From the LLVM dialect to machine code ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// docs/code-generation.md describes the stages and lists their passes.

#ifndef GPUSAFE_TARGET_CODEGEN_CODEGEN_H
#define GPUSAFE_TARGET_CODEGEN_CODEGEN_H

#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Support/Instrumentation.h"
#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::gpusafe {

/// The formats from `Assembly` on are the output of an LLVM back end.
enum class CodeFormat { LLVMText, LLVMBitcode, Assembly, Binary, Fatbin };

struct CodeGenOptions {
  /// Appends to `libraries` the files that the target attributes of `module`
  /// list for `target`.
  void addRequestedLibraries(gpu::GPUModuleOp module);

  Target target;
  CodeFormat format = CodeFormat::Assembly;
  unsigned optLevel = 3;
  /// Whether to run the whole-kernel optimisations that work on LLVM IR.
  bool optimizeKernels = true;
  /// The PTX version to declare, or 0 to derive it from the code.
  unsigned ptxVersion = 0;
  /// The maximum number of threads, or 0 for one thread for each core.
  unsigned threads = 0;
  /// Bitcode files to link before the vendor's device libraries.
  SmallVector<std::string> libraries;
  InstrumentationOptions instrumentation;
};

/// Compiles `module`, which has no nested modules, to `options.format`. A large
/// module is partitioned, which moves its kernels out of `module`, and the
/// partitions are compiled in parallel. Each first runs the MLIR passes that
/// `addLoweringPasses` adds. `metadata` must belong to `context`.
FailureOr<std::string>
generateCode(Operation *module, const CodeGenOptions &options,
             function_ref<void(OpPassManager &)> addLoweringPasses,
             llvm::LLVMContext &context,
             const RoundTripMetadata &metadata = {});

/// Runs `pipeline` on the LLVM IR in `input`, and returns the result as text.
/// `pipeline` is the name of one stage, or has the syntax of `opt -passes`. It
/// may name each pass of GpuSafe that `generateCode` would run with `options`.
/// Errors are reported through `context`.
FailureOr<std::string> runLLVMPassPipeline(llvm::MemoryBufferRef input,
                                           StringRef pipeline,
                                           const CodeGenOptions &options,
                                           MLIRContext &context);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_CODEGEN_CODEGEN_H
