//===- CrashRecovery.h - Reports crashes as errors ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_SUPPORT_CRASHRECOVERY_H
#define GPUSAFE_SUPPORT_CRASHRECOVERY_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <ctime>

namespace mlir::gpusafe {

/// The stack size of each thread that parses or compiles.
constexpr unsigned workerStackBytes = 64 << 20;

/// Runs `callback` on a new thread, and returns an error if it causes an LLVM
/// fatal error, crashes or overflows the stack. No destructor runs then, so its
/// memory leaks. Each thread that `callback` starts must call this too.
///
/// This replaces LLVM's fatal error handler, and installs handlers for crash
/// signals ahead of the process's own.
llvm::Error runWithCrashRecovery(llvm::function_ref<void()> callback);

/// Makes an LLVM fatal error, a stack overflow, or a crash under a
/// `ScopedCrashMessage` exit the process with an error about `inputName`. Grows
/// the stacks to `workerStackBytes`. Commands call this after `InitLLVM`.
void installCrashHandlers(llvm::StringRef inputName);

/// Within its scope, a crash on this thread is reported as `message`, and not
/// as a bug in GpuSafe. An empty `message` restores the default.
class ScopedCrashMessage {
public:
  explicit ScopedCrashMessage(llvm::StringRef message);
  ScopedCrashMessage(const ScopedCrashMessage &) = delete;
  ~ScopedCrashMessage();

private:
  llvm::StringRef previousMessage;
};

/// Raises SIGABRT once this thread has used `seconds` of CPU time within its
/// scope. Has no effect on a thread that has no crash handler.
class ScopedCPUTimeout {
public:
  explicit ScopedCPUTimeout(time_t seconds);
  ScopedCPUTimeout(const ScopedCPUTimeout &) = delete;
  ~ScopedCPUTimeout();

private:
  std::optional<timer_t> timer;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_SUPPORT_CRASHRECOVERY_H
