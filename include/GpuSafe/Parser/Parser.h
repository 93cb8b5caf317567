//===- Parser.h - Parses MLIR, LLVM IR or PTX into a module ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_PARSER_PARSER_H
#define GPUSAFE_PARSER_PARSER_H

#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::gpusafe {

/// A module, with what is needed to translate it back to LLVM IR.
struct ParsedInput {
  /// Parses and verifies the main buffer of `sources`: MLIR text or bytecode,
  /// LLVM text or bitcode, or PTX.
  LogicalResult parse(const std::shared_ptr<llvm::SourceMgr> &sources,
                      MLIRContext &context);

  /// Whether `parse` fills `metadata`. Only code generation needs it.
  bool keepsMetadata = true;
  /// Whether the input may be PTX, from which no code can be generated.
  bool acceptsPTX = true;
  OwningOpRef<ModuleOp> module;
  llvm::LLVMContext llvmContext;
  /// Empty unless the input is LLVM IR.
  RoundTripMetadata metadata;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_PARSER_PARSER_H
