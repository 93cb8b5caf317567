//===- Input.h - A source buffer and its context --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_INPUT_H
#define GPUSAFE_DRIVER_INPUT_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::gpusafe {

/// The arguments of `compile`, `checkFile` and `run`: a source manager, to
/// which the caller adds the main buffer, and a context with every dialect
/// registered, whose diagnostics are printed to `messages`.
struct Input {
  explicit Input(raw_ostream &messages);

  std::shared_ptr<llvm::SourceMgr> sources;
  MLIRContext context;
  SourceMgrDiagnosticHandler handler;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_INPUT_H
