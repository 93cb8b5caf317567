//===- Heap.cpp - The peak of the heap during a call ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The resident size would hide whatever reuses the parser's freed memory, and
// LLVM's containers bypass operator new. So this wraps glibc's allocator.

#include "Heap.h"

#include <algorithm>
#include <malloc.h>

static bool isCounting = false;
static int64_t bytes = 0, peak = 0;

static void *recordAllocation(void *block) {
  if (isCounting) {
    bytes += malloc_usable_size(block);
    peak = std::max(peak, bytes);
  }
  return block;
}

static void *recordDeallocation(void *block) {
  if (isCounting)
    bytes -= malloc_usable_size(block);
  return block;
}

void *glibcMalloc(size_t) asm("__libc_malloc");
void *glibcCalloc(size_t, size_t) asm("__libc_calloc");
void *glibcRealloc(void *, size_t) asm("__libc_realloc");
void *glibcMemalign(size_t, size_t) asm("__libc_memalign");
void glibcFree(void *) asm("__libc_free");

extern "C" {
void *malloc(size_t size) noexcept {
  return recordAllocation(glibcMalloc(size));
}
void *calloc(size_t count, size_t size) noexcept {
  return recordAllocation(glibcCalloc(count, size));
}
void *realloc(void *block, size_t size) noexcept {
  return recordAllocation(glibcRealloc(recordDeallocation(block), size));
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return recordAllocation(glibcMemalign(alignment, size));
}
void free(void *block) noexcept { glibcFree(recordDeallocation(block)); }
}

int64_t bench::measurePeakHeap(llvm::function_ref<void()> work) {
  bytes = 0;
  peak = 0;
  isCounting = true;
  work();
  isCounting = false;
  return peak;
}
