//===- RepairContext.cpp - The state of a function in repair --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "RepairContext.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

FunctionOpInterface ModuleContext::resolveCallee(Operation *call) {
  auto interface = dyn_cast<CallOpInterface>(call);
  return dyn_cast_if_present<FunctionOpInterface>(
      interface ? interface.resolveCallableInTable(&symbolTables) : nullptr);
}

LogicalResult FunctionContext::reportFailure(Operation *remarkOp,
                                             const Twine &reason,
                                             Operation *noteOp,
                                             const Twine &note) {
  if (hasFailed())
    return failure();
  GPUSAFE_DEBUG("repair") << "rejected at " << remarkOp->getLoc() << ": "
                          << reason;
  failureMessages.push_back({getUserLocation(remarkOp), reason.str()});
  if (noteOp)
    failureMessages.push_back({getUserLocation(noteOp), note.str()});
  return failure();
}

bool repairing::hasRequiredParticipants(const std::optional<LaneOpInfo> &info) {
  return info && info->collective &&
         info->participation != Participation::Active;
}

std::string repairing::getQuotedName(Operation *op) {
  return ("'" + getInstructionName(op) + "'").str();
}
