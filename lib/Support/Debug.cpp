//===- Debug.cpp - Debug output and statistics ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/Debug.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <cstdio>
#include <map>
#include <mutex>
#include <vector>

namespace mlir::gpusafe {
namespace {

/// Writes `text` atomically with respect to other threads, which llvm::errs()
/// does not guarantee.
void writeToStandardError(llvm::StringRef text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

/// The statistics whose count is not zero.
class StatisticRegistry {
public:
  ~StatisticRegistry() { printAndReset(); }

  void add(Statistic &statistic) {
    std::lock_guard lock(mutex);
    statistics.push_back(&statistic);
  }

  void printAndReset() {
    std::lock_guard lock(mutex);
    std::map<std::pair<llvm::StringRef, llvm::StringRef>, uint64_t> totals;
    for (Statistic *statistic : statistics) {
      uint64_t count = statistic->count.exchange(0);
      totals[{statistic->channel, statistic->description}] += count;
    }
    statistics.clear();
    for (auto [key, count] : totals)
      writeToStandardError(
          llvm::formatv("{0,8} {1} - {2}\n", count, key.first, key.second)
              .str());
  }

private:
  std::mutex mutex;
  std::vector<Statistic *> statistics;
};

StatisticRegistry &getStatisticRegistry() {
  static StatisticRegistry registry;
  return registry;
}

} // namespace

bool isDebugChannelEnabled(llvm::StringRef channel) {
  static const std::string channels =
      llvm::sys::Process::GetEnv("GPUSAFE_DEBUG").value_or("");
  if (channels.empty())
    return false;
  return llvm::any_of(llvm::split(channels, ','), [&](llvm::StringRef name) {
    return name == "all" || name == channel;
  });
}

DebugLine::DebugLine(llvm::StringRef channel) {
  stream << '[' << channel << "] ";
}

DebugLine::~DebugLine() {
  if (!text.ends_with('\n'))
    text += '\n';
  writeToStandardError(text);
}

void Statistic::operator+=(uint64_t increment) {
  static const bool isEnabled =
      llvm::sys::Process::GetEnv("GPUSAFE_STATISTICS") == "1";
  if (!isEnabled || increment == 0)
    return;
  uint64_t previousCount = count.fetch_add(increment);
  if (previousCount == 0)
    getStatisticRegistry().add(*this);
}

void printStatistics() { getStatisticRegistry().printAndReset(); }

} // namespace mlir::gpusafe
