//===- ThreadLoops.h - Loops over the threads of a group ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_THREADLOOPS_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_THREADLOOPS_H

#include "Program.h"

namespace mlir::gpusafe::interpreter {

/// Returns whether the nonempty `threads` are consecutive.
inline bool isContiguous(ThreadRange threads) {
  return threads.back() + size_t(1) - threads.front() == threads.size();
}

/// Calls `visit` with the index of each of `threads`. Most groups are
/// contiguous, and get a counted loop that does not read the list.
template <typename Visitor>
LLVM_ATTRIBUTE_ALWAYS_INLINE void forEachThread(ThreadRange threads,
                                                Visitor visit) {
  if (!threads.empty() && isContiguous(threads)) {
    size_t end = threads.back() + size_t(1);
#pragma GCC unroll 2
    for (size_t thread = threads.front(); thread != end; ++thread)
      visit(thread);
    return;
  }
  for (size_t thread : threads)
    visit(thread);
}

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_THREADLOOPS_H
