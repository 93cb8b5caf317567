//===- Parallel.cpp - Jobs on several threads -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/Parallel.h"
#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Debug.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>

using namespace mlir;
using namespace mlir::gpusafe;

/// The diagnostics of the job that this thread is running, or null.
static thread_local std::vector<Diagnostic> *bufferedDiagnostics = nullptr;

LogicalResult gpusafe::runInParallel(size_t jobCount, unsigned maxThreadCount,
                                     Location loc,
                                     function_ref<LogicalResult(size_t)> job) {
  MLIRContext *context = loc.getContext();
  size_t workerCount = std::min<size_t>(
      jobCount,
      llvm::hardware_concurrency(maxThreadCount).compute_thread_count());
  if (workerCount < 2 || bufferedDiagnostics ||
      !context->isMultithreadingEnabled())
    return success(llvm::all_of(llvm::seq(jobCount), [&](size_t index) {
      return succeeded(job(index));
    }));

  GPUSAFE_DEBUG("driver") << "running " << jobCount << " jobs on "
                          << workerCount << " threads";
  std::vector<std::vector<Diagnostic>> diagnostics(jobCount);
  std::vector<char> hasSucceeded(jobCount);
  std::atomic<size_t> nextJob = 0;
  auto runWorker = [&] {
    while (true) {
      size_t index = nextJob.fetch_add(1);
      if (index >= jobCount)
        return;
      bufferedDiagnostics = &diagnostics[index];
      hasSucceeded[index] = succeeded(job(index));
      if (!hasSucceeded[index])
        nextJob = jobCount;
    }
  };
  std::vector<std::string> crashMessages(workerCount);
  {
    ScopedDiagnosticHandler handler(context, [](Diagnostic &diagnostic) {
      if (bufferedDiagnostics)
        bufferedDiagnostics->push_back(std::move(diagnostic));
      return success(bufferedDiagnostics != nullptr);
    });
    bool hasCrashRecovery = llvm::CrashRecoveryContext::GetCurrent();
    std::vector<llvm::thread> workers;
    workers.reserve(workerCount);
    for (std::string &crashMessage : crashMessages)
      workers.emplace_back(std::optional(workerStackBytes), [&] {
        if (hasCrashRecovery)
          crashMessage = llvm::toString(runWithCrashRecovery(runWorker));
        else
          runWorker();
      });
    for (llvm::thread &worker : workers)
      worker.join();
  }
  for (const std::string &crashMessage : crashMessages)
    if (!crashMessage.empty())
      return emitError(loc, crashMessage);
  for (size_t index = 0; index < jobCount; ++index) {
    for (Diagnostic &diagnostic : diagnostics[index])
      context->getDiagEngine().emit(std::move(diagnostic));
    if (!hasSucceeded[index])
      return failure();
  }
  return success();
}

void gpusafe::loadDependentDialects(const OpPassManager &pm,
                                    MLIRContext &context) {
  DialectRegistry dependencies;
  pm.getDependentDialects(dependencies);
  context.appendDialectRegistry(dependencies);
  for (StringRef name : dependencies.getDialectNames())
    context.getOrLoadDialect(name);
}
