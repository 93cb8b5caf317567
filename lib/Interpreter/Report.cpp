//===- Report.cpp - Formats reports ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Machine/Primitives.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

std::string ElementType::getName() const {
  if (kind == Bool)
    return "bool";
  const char *name = kind == Signed     ? "int"
                     : kind == Unsigned ? "uint"
                     : kind == Float    ? "float"
                     : kind == Complex  ? "complex"
                                        : "void";
  return name + std::to_string(8 * uint64_t(bytes));
}

std::string Array::formatType() const {
  return formatv("{0}[{1}]", type.getName(), llvm::iterator_range(shape));
}

StringRef interpreter::getName(ReportKind kind) {
  static constexpr StringLiteral names[] = {
      "partial-collective", "inactive-lane",
      "not-uniform",        "poison",
      "out-of-bounds",      "race",
      "unwritten-read",     "undefined-behavior",
      "step-limit",         "misaligned",
      "deadlock",           "async-hazard"};
  return names[unsigned(kind)];
}

ProfileCounters &ProfileCounters::operator+=(const ProfileCounters &other) {
  instructions += other.instructions;
  globalRequests += other.globalRequests;
  globalSectors += other.globalSectors;
  bankConflicts += other.bankConflicts;
  atomics += other.atomics;
  barriers += other.barriers;
  return *this;
}

std::string interpreter::toString(const Dim3 &position) {
  return formatv("({0})", llvm::iterator_range(position));
}

std::string interpreter::toString(ScalarType type, uint64_t bits) {
  if (type.kind == ScalarType::Pointer)
    return formatv("{0:x}", bits);
  if (type.kind == ScalarType::Integer)
    return std::to_string(type == i1 ? int64_t(bits)
                                     : llvm::SignExtend64(bits, type.bits));
  char text[32];
  double value = toDouble(type, bits);
  return {text, type == f64
                    ? std::to_chars(text, std::end(text), value).ptr
                    : std::to_chars(text, std::end(text), float(value)).ptr};
}

std::string interpreter::formatThreadList(ThreadRange threads) {
  constexpr size_t maxRuns = 6;
  SmallVector<std::string> runs;
  while (!threads.empty() && runs.size() < maxRuns) {
    size_t length = 1;
    while (length < threads.size() && threads[length] == threads[0] + length)
      ++length;
    runs.push_back(std::to_string(threads[0]));
    if (length > 1)
      runs.back() += "-" + std::to_string(threads[length - 1]);
    threads = threads.drop_front(length);
  }
  std::string list = llvm::join(runs, ", ");
  return threads.empty() ? list
                         : formatv("{0} and {1} more", list, threads.size());
}

std::string interpreter::formatLaneMask(uint64_t laneMask, unsigned count) {
  std::string diagram;
  for (unsigned lane = 0; lane < count; ++lane) {
    if (lane && lane % 8 == 0)
      diagram += ' ';
    diagram += laneMask >> lane & 1 ? 'x' : '.';
  }
  return diagram;
}

/// Formats a diagram of `threads`, with one row for each run of subgroups that
/// have the same lane mask.
static std::string formatBlockDiagram(ThreadRange threads,
                                      const Geometry &geometry) {
  constexpr unsigned maxRows = 8;
  unsigned size = geometry.getBlockSize(), width = geometry.subgroupSize;
  SmallVector<uint64_t> laneMasks(llvm::divideCeil(size, width));
  for (ThreadIndex thread : threads)
    laneMasks[thread / width] |= uint64_t(1) << thread % width;
  auto formatSubgroup = [&](unsigned i) {
    return formatLaneMask(laneMasks[i], std::min(width, size - i * width));
  };
  std::string diagram;
  for (unsigned first = 0, rows = 0; first < laneMasks.size(); ++rows) {
    if (rows == maxRows)
      return diagram + "\n  ...";
    unsigned last = first;
    while (last + 1 < laneMasks.size() &&
           formatSubgroup(last + 1) == formatSubgroup(first))
      ++last;
    std::string label = last == first
                            ? formatv("subgroup {0}", first).str()
                            : formatv("subgroups {0}-{1}", first, last);
    diagram += formatv("\n  {0,-15} {1}", label, formatSubgroup(first));
    first = last + 1;
  }
  return diagram;
}

void Report::emit() const {
  InFlightDiagnostic error = emitError(op->getLoc())
                             << message << " [" << getName(kind) << "]";
  Diagnostic &note = error.attachNote();
  if (isOnHost)
    note << "on the host";
  else
    note << "in block " << toString(block)
         << (threads.size() == 1 ? ", thread " : ", threads ")
         << formatThreadList(threads);
  if (count > 1)
    note << "; the first of " << count << " occurrences";
  if (!isOnHost)
    note << formatBlockDiagram(threads, geometry);
  for (const auto &[location, text] : notes)
    error.attachNote(location) << text;
}
