//===- CompilePartition.h - The LLVM pipeline of one partition ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_COMPILEPARTITION_H
#define GPUSAFE_LIB_TARGET_CODEGEN_COMPILEPARTITION_H

#include "BackEnd.h"

namespace mlir::gpusafe {

/// Translates the lowered `module` to LLVM IR in `context`, runs each stage of
/// the LLVM pipeline, and emits `options.format`. `partitionId` counts from 1,
/// and is 0 for a module that is not partitioned.
FailureOr<PartitionOutput> compilePartition(Operation *module,
                                            const CodeGenOptions &options,
                                            llvm::LLVMContext &context,
                                            const RoundTripMetadata &metadata,
                                            size_t partitionId);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_COMPILEPARTITION_H
