//===- Sites.h - Collectives that can be mutated --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// This shares nothing with lib/Models, because it tests the checker.

#ifndef GPUSAFE_BENCH_NATIVE_SITES_H
#define GPUSAFE_BENCH_NATIVE_SITES_H

#include "llvm/IR/InstrTypes.h"

#include <map>
#include <vector>

namespace bench {

/// From the name of a kind of collective to its calls.
using Sites = std::map<llvm::StringRef, std::vector<llvm::CallInst *>>;

/// Finds the calls in `module` that are wrong unless three neighbouring lanes
/// make them together, whatever the kernel's data.
Sites findSites(llvm::Module &module);

} // namespace bench

#endif // GPUSAFE_BENCH_NATIVE_SITES_H
