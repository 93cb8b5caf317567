//===- Debug.h - Debug output and statistics ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Packaged builds of LLVM have no assertions, and so neither `-debug-only` nor
// pass statistics. These replacements are controlled by environment variables,
// which reach the commands, the plugin, the C API and Python alike.
//
//   GPUSAFE_DEBUG("vectorize") << "interleave count " << interleaveCount;
//
// prints "[vectorize] interleave count 4" on standard error if GPUSAFE_DEBUG,
// a comma-separated list of channels, contains "vectorize" or "all". Otherwise
// it does not evaluate its operands.
//
//   GPUSAFE_STATISTIC(numLoops, "vectorize", "Number of loops vectorized");
//
// defines a counter that is printed at exit if GPUSAFE_STATISTICS is 1.

#ifndef GPUSAFE_SUPPORT_DEBUG_H
#define GPUSAFE_SUPPORT_DEBUG_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <cstdint>
#include <string>

namespace mlir::gpusafe {

/// Returns whether GPUSAFE_DEBUG selects `channel`.
bool isDebugChannelEnabled(llvm::StringRef channel);

/// One line of debug output. The destructor prints it with a single write, so
/// that the lines of different threads do not interleave.
class DebugLine {
public:
  explicit DebugLine(llvm::StringRef channel);
  ~DebugLine();

  llvm::raw_ostream &getStream() { return stream; }

private:
  std::string text;
  llvm::raw_string_ostream stream{text};
};

/// A thread-safe event counter with static storage duration.
class Statistic {
public:
  constexpr Statistic(const char *channel, const char *description)
      : channel(channel), description(description) {}

  void operator+=(uint64_t increment);
  void operator++() { *this += 1; }

  const char *const channel;
  const char *const description;
  std::atomic<uint64_t> count = 0;
};

/// Prints and resets the nonzero statistics if GPUSAFE_STATISTICS is 1. This
/// runs at exit; a program that skips static destructors calls it before.
void printStatistics();

} // namespace mlir::gpusafe

// A `for` statement, unlike an `if`, cannot capture a following `else`.
#define GPUSAFE_DEBUG(CHANNEL)                                                 \
  for (bool isDebugLinePending =                                               \
           ::mlir::gpusafe::isDebugChannelEnabled(CHANNEL);                    \
       isDebugLinePending; isDebugLinePending = false)                         \
  ::mlir::gpusafe::DebugLine(CHANNEL).getStream()

#define GPUSAFE_STATISTIC(NAME, CHANNEL, DESCRIPTION)                          \
  static constinit ::mlir::gpusafe::Statistic NAME(CHANNEL, DESCRIPTION)

#endif // GPUSAFE_SUPPORT_DEBUG_H
