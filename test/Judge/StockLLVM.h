//===- StockLLVM.h - Stock mlir-translate, opt and llc --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_STOCKLLVM_H
#define GPUSAFE_TEST_JUDGE_STOCKLLVM_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::gpusafe::judge {

/// In these functions, `lowered` contains one gpu.module in the LLVM dialect.
/// On failure, they emit a diagnostic and return an empty result.
std::string exportText(ModuleOp lowered, const Target &target);
OwningOpRef<ModuleOp> importText(StringRef text, MLIRContext &context);
/// Translates `lowered` to LLVM IR, runs `opt -O3`, and imports the result.
OwningOpRef<ModuleOp> optimize(ModuleOp lowered, const Target &target,
                               bool hasTriple);

/// Returns the LLVM IR of `loweredText`, which is the output of `--emit mlir`.
FailureOr<std::string> translateText(StringRef loweredText,
                                     MLIRContext &context);
/// Returns the PTX of the LLVM IR in `text`. `llc` is a process of its own,
/// since it may abort.
FailureOr<std::string> runOptAndLLC(StringRef text, const Target &target,
                                    unsigned optLevel, MLIRContext &context);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_STOCKLLVM_H
