//===- CrashRecovery.cpp - Reports crashes as errors ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <mutex>
#include <pthread.h>
#include <sys/resource.h>

using namespace llvm;
namespace gpusafe = mlir::gpusafe;

namespace {
/// The messages for a crash of one thread. The thread's creator owns it.
struct ThreadCrashState {
  std::string describeFatalError(StringRef reason) const {
    StringRef prefix = crashMessage.empty()
                           ? "LLVM cannot compile this for the target"
                           : crashMessage;
    return (prefix + ": " + reason.rtrim()).str();
  }

  StringRef crashMessage;
  std::string fatalError;
};
} // namespace

/// Null, except under `runWithCrashRecovery` and on a command's main thread.
static thread_local ThreadCrashState *threadCrashState = nullptr;

gpusafe::ScopedCrashMessage::ScopedCrashMessage(StringRef message) {
  if (threadCrashState)
    previousMessage = std::exchange(threadCrashState->crashMessage, message);
}

gpusafe::ScopedCrashMessage::~ScopedCrashMessage() {
  if (threadCrashState)
    threadCrashState->crashMessage = previousMessage;
}

gpusafe::ScopedCPUTimeout::ScopedCPUTimeout(time_t seconds) {
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGABRT;
  event._sigev_un._tid = static_cast<pid_t>(get_threadid());
  timer_t timerId = {};
  if (!threadCrashState ||
      timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timerId))
    return;
  timer = timerId;
  itimerspec expiration = {{}, {seconds, 0}};
  timer_settime(timerId, 0, &expiration, nullptr);
}

gpusafe::ScopedCPUTimeout::~ScopedCPUTimeout() {
  if (timer)
    timer_delete(*timer);
}

static void installRecoveryHandlers() {
  remove_fatal_error_handler();
  install_fatal_error_handler([](void *, const char *reason, bool) {
    if (CrashRecoveryContext *recovery = CrashRecoveryContext::GetCurrent();
        recovery && threadCrashState) {
      threadCrashState->fatalError =
          threadCrashState->describeFatalError(reason);
      recovery->HandleExit(gpusafe::badInputStatus);
    }
    errs() << "LLVM ERROR: " << reason << '\n';
  });
  CrashRecoveryContext::Enable();
  // A handler cannot run on the stack that has overflowed.
  struct sigaction action = {};
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

Error gpusafe::runWithCrashRecovery(function_ref<void()> callback) {
  static std::once_flag once;
  std::call_once(once, installRecoveryHandlers);

  constexpr unsigned signalStackBytes = 64 << 10;
  auto signalStack = std::make_unique_for_overwrite<char[]>(signalStackBytes);
  ThreadCrashState crashState;
  auto runOnThread = [&] {
    stack_t stack = {};
    stack.ss_sp = signalStack.get();
    stack.ss_size = signalStackBytes;
    sigaltstack(&stack, nullptr);
    threadCrashState = &crashState;
    callback();
  };
  if (CrashRecoveryContext().RunSafelyOnThread(runOnThread, workerStackBytes))
    return Error::success();
  if (!crashState.fatalError.empty())
    return createStringError(crashState.fatalError);
  return createStringError(
      crashState.crashMessage.empty()
          ? "GpuSafe crashed on this input. Unless it is nested "
            "thousands of levels deep, please report that."
          : crashState.crashMessage);
}

namespace {
/// The state of the handlers that `installCrashHandlers` installs.
struct ProcessCrashState {
  [[noreturn]] void exitWithError(StringRef message) const {
    WithColor::error(errs(), inputName) << message << '\n';
    sys::RunInterruptHandlers();
    sys::Process::Exit(gpusafe::badInputStatus, /*NoCleanup=*/true);
  }

  std::string inputName;
  ThreadCrashState mainThread;
  /// The approximate lower bound of the main thread's stack.
  uintptr_t stackEnd = 0;
  /// LLVM's handlers, which print a stack trace.
  struct sigaction previousActions[NSIG] = {};
};
} // namespace

static ProcessCrashState *processCrashState = nullptr;

static void handleCrashSignal(int signal, siginfo_t *info, void *) {
  if (threadCrashState && !threadCrashState->crashMessage.empty())
    processCrashState->exitWithError(threadCrashState->crashMessage);
  constexpr uintptr_t toleranceBytes = 4 << 20;
  auto address = reinterpret_cast<uintptr_t>(info->si_addr);
  if (signal == SIGSEGV &&
      address - (processCrashState->stackEnd - toleranceBytes) <
          2 * toleranceBytes)
    processCrashState->exitWithError("the input is nested too deeply");
  sigaction(signal, &processCrashState->previousActions[signal], nullptr);
  raise(signal);
}

/// Raises the stack limit of the main thread and the default for new threads,
/// and returns the former. Linux grows the main stack on demand, which is
/// faster than starting a thread with a large one.
static size_t growStacks() {
#ifdef __GLIBC__
  // MLIR's thread pool uses the default attributes.
  if (pthread_attr_t defaults; pthread_getattr_default_np(&defaults) == 0) {
    pthread_attr_setstacksize(&defaults, gpusafe::workerStackBytes);
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
  }
#endif
  rlimit limit = {};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur =
      std::min(std::max<rlim_t>(limit.rlim_cur, gpusafe::workerStackBytes),
               limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
  return limit.rlim_cur;
}

void gpusafe::installCrashHandlers(StringRef inputName) {
  if (!processCrashState) {
    processCrashState = new ProcessCrashState();
    threadCrashState = &processCrashState->mainThread;
    processCrashState->stackEnd =
        reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - growStacks();
    struct sigaction action = {};
    action.sa_sigaction = handleCrashSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      sigaction(signal, &action, &processCrashState->previousActions[signal]);
    // A write past RLIMIT_FSIZE then fails with EFBIG.
    std::signal(SIGXFSZ, SIG_IGN);
    remove_fatal_error_handler();
    install_fatal_error_handler([](void *, const char *reason, bool) {
      processCrashState->exitWithError(
          (threadCrashState ? *threadCrashState : ThreadCrashState())
              .describeFatalError(reason));
    });
  }
  processCrashState->inputName = inputName == "-" ? "<stdin>" : inputName;
}
