//===- ArithmeticLowering.h - Lowering of scalar ops ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_LOWERING_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_LOWERING_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::gpusafe {

/// Rewrites or reports the arith, math, index and complex ops of `module` that
/// upstream mishandles, before any of upstream's patterns run.
LogicalResult prepareArithmeticOps(Operation *module, const Target &target);

/// Adds the conversions of the math dialect. `patterns` holds the vendor's
/// conversions, from which the unsuitable library calls are removed.
void populateMathConversions(const Target &target, LLVMTypeConverter &converter,
                             RewritePatternSet &patterns);

/// Renames each private function of `module` that has the name of the libm
/// function for one of the module's ops, and would be called in its place.
void renameLibmNameConflicts(Operation *module, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_LOWERING_H
