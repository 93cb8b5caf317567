//===- Input.cpp - A source buffer and its context ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Input.h"
#include "GpuSafe/Driver/Init.h"

#include "llvm/Support/ThreadPool.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// Runs each task on the calling thread. A context with this pool is
/// thread-safe for `runInParallel`, but starts no thread that lacks crash
/// recovery.
struct SynchronousThreadPool : llvm::ThreadPoolInterface {
  void asyncEnqueue(llvm::unique_function<void()> task,
                    llvm::ThreadPoolTaskGroup *) override {
    task();
  }
  void wait() override {}
  void wait(llvm::ThreadPoolTaskGroup &) override {}
  unsigned getMaxConcurrency() const override { return 1; }
};
} // namespace

Input::Input(raw_ostream &messages)
    : sources(std::make_shared<llvm::SourceMgr>()),
      context(MLIRContext::Threading::DISABLED),
      handler(*sources, &context, messages) {
  static SynchronousThreadPool pool;
  context.setThreadPool(pool);
  DialectRegistry registry;
  gpusafe::registerAllDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
}
