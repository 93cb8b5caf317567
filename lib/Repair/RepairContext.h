//===- RepairContext.h - The state of a function in repair ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Any step of the repair may fail and leave the function partly rewritten. The
// driver in Repair.cpp then restores a clone of the original.

#ifndef GPUSAFE_LIB_REPAIR_REPAIRCONTEXT_H
#define GPUSAFE_LIB_REPAIR_REPAIRCONTEXT_H

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Transforms/Utils/StructuredBuilder.h"

#include "mlir/IR/SymbolTable.h"

namespace mlir::gpusafe::repairing {

/// Classifies the ops of a module while it changes, which would invalidate a
/// `DeviceCallGraph`.
struct ModuleContext {
  ModuleContext(Operation *op, bool restrictsWorkgroupMemoryToKernels)
      : op(op),
        restrictsWorkgroupMemoryToKernels(restrictsWorkgroupMemoryToKernels) {}

  /// Returns the function that `call` names, or null.
  FunctionOpInterface resolveCallee(Operation *call);
  std::optional<LaneOpInfo> getLaneOp(Operation *laneOp) {
    return laneModel.getLaneOpInfo(laneOp, resolveCallee(laneOp));
  }

  Operation *op;
  /// Whether the target is known to allow workgroup memory only in kernels.
  bool restrictsWorkgroupMemoryToKernels;
  SymbolTableCollection symbolTables;
  LaneModel laneModel{[this](Operation *user, SymbolRefAttr symbol) {
    return symbolTables.lookupNearestSymbolFrom(user, symbol);
  }};
  /// Whether a function or one of its transitive callees has a collective with
  /// required participants, or an address in workgroup memory.
  DenseMap<Operation *, bool> requiresInlining;
  /// The functions that have been inlined at one call or more.
  llvm::SetVector<Operation *> inlinedCallees;
};

/// A kernel, a gpu.launch, or a function that has no caller.
struct FunctionContext {
  struct Message {
    Location loc;
    std::string text;
  };

  FunctionContext(ModuleContext &module, Operation *op)
      : module(module), op(op), structuredBuilder(op) {}

  Region &getBody() const { return op->getRegion(0); }
  /// Records `reason` as a remark at `remarkOp`, and `note` at `noteOp` if that
  /// is not null. Only the first failure is kept. Always returns failure.
  LogicalResult reportFailure(Operation *remarkOp, const Twine &reason,
                              Operation *noteOp = nullptr,
                              const Twine &note = "");
  bool hasFailed() const { return !failureMessages.empty(); }

  ModuleContext &module;
  Operation *op;
  StructuredBuilder structuredBuilder;
  /// The remark, followed by its note.
  SmallVector<Message, 2> failureMessages;
  /// The symbols to erase from the module if the repair fails.
  SmallVector<Operation *, 1> addedSymbols;
  /// Whether a wrapper from `--gpusafe-protect` was removed.
  bool lostConvergentWrapper = false;
};

/// Returns whether `info` describes a collective that waits for a scope, a mask
/// or a count of threads.
bool hasRequiredParticipants(const std::optional<LaneOpInfo> &info);

/// Returns the name of `op`, or of its intrinsic, in single quotes.
std::string getQuotedName(Operation *op);

/// Inlines the callees that contain collectives or workgroup memory, and small
/// callees, which may compute indices.
LogicalResult inlineCalls(FunctionContext &function);

/// Rewrites `function` into one block whose control flow is scf.if, scf.for and
/// scf.while, with its variables promoted to SSA values.
LogicalResult normalizeFunction(FunctionContext &function);

/// Lowers the scf, cf, arith and ub ops that the repair added to an llvm.func.
LogicalResult lowerToLLVM(FunctionContext &function);

} // namespace mlir::gpusafe::repairing

#endif // GPUSAFE_LIB_REPAIR_REPAIRCONTEXT_H
