//===- ValueBarriers.h - Hides operands from a faulty pass ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *value barrier* is a call of an unknown pure function, which exists only
// while one faulty pass of LLVM runs. ValueBarriers.cpp has an example.

#ifndef GPUSAFE_LIB_TARGET_OPTIMIZER_VALUEBARRIERS_H
#define GPUSAFE_LIB_TARGET_OPTIMIZER_VALUEBARRIERS_H

#include <memory>

namespace llvm {
class PassInstrumentationCallbacks;
namespace legacy {
class PassManager;
} // namespace legacy
} // namespace llvm

namespace mlir::gpusafe {

/// Makes `callbacks` put value barriers around the faulty passes of LLVM's
/// optimiser.
void registerOptimizerWorkarounds(
    llvm::PassInstrumentationCallbacks &callbacks);

/// Returns a `PrintingPassManager` for a back end, which surrounds each faulty
/// pass that is added to it with its workaround.
std::unique_ptr<llvm::legacy::PassManager>
createCodeGenPassManager(bool printAfterAll);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_OPTIMIZER_VALUEBARRIERS_H
