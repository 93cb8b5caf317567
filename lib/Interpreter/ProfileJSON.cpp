//===- ProfileJSON.cpp - Prints a profile as JSON -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Interpreter/ProfileJSON.h"

#include "llvm/Support/JSON.h"

#include <map>

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

static void writeCounters(llvm::json::OStream &json,
                          const ProfileCounters &counters) {
  json.attribute("instructions", counters.instructions);
  json.attribute("global_requests", counters.globalRequests);
  json.attribute("global_sectors", counters.globalSectors);
  json.attribute("bank_conflicts", counters.bankConflicts);
  json.attribute("atomics", counters.atomics);
  json.attribute("barriers", counters.barriers);
}

std::string gpusafe::interpreter::printProfileJSON(const Profile &profile) {
  ProfileCounters totals;
  std::map<std::pair<StringRef, unsigned>, ProfileCounters> lineCounters;
  for (const auto &[op, counters] : profile) {
    totals += counters;
    // An inlined op counts for its own line, and not for that of the call.
    std::pair<StringRef, unsigned> line;
    if (auto location = op->getLoc()->findInstanceOf<FileLineColRange>())
      line = {location.getFilename(), location.getStartLine()};
    lineCounters[line] += counters;
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream, /*IndentSize=*/2);
  json.object([&] {
    writeCounters(json, totals);
    json.attributeArray("lines", [&] {
      for (const auto &[line, counters] : lineCounters)
        json.object([&] {
          StringRef file = line.first;
          json.attribute("file", llvm::json::isUTF8(file)
                                     ? file.str()
                                     : llvm::json::fixUTF8(file));
          json.attribute("line", line.second);
          writeCounters(json, counters);
        });
    });
  });
  stream << '\n';
  return text;
}
