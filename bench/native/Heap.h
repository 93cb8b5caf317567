//===- Heap.h - The peak of the heap during a call ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_BENCH_NATIVE_HEAP_H
#define GPUSAFE_BENCH_NATIVE_HEAP_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>

namespace bench {

/// The most bytes by which the heap grows while `work` runs, on one thread.
int64_t measurePeakHeap(llvm::function_ref<void()> work);

} // namespace bench

#endif // GPUSAFE_BENCH_NATIVE_HEAP_H
