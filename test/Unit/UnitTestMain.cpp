//===- UnitTestMain.cpp - Runs the registered unit tests ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "UnitTest.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <map>

using namespace mlir::gpusafe::unittest;
using llvm::StringRef;

namespace {
struct RegisteredTest {
  unsigned seedCount;
  void (*body)(RandomGenerator &);
};

struct RunningTest {
  StringRef name;
  unsigned seed = 0;
  unsigned failureCount = 0;
};
} // namespace

static RunningTest runningTest;

static std::multimap<StringRef, RegisteredTest> &getRegistry() {
  static std::multimap<StringRef, RegisteredTest> registry;
  return registry;
}

TestRegistration::TestRegistration(const char *name, unsigned seedCount,
                                   void (*body)(RandomGenerator &)) {
  getRegistry().emplace(name, RegisteredTest{seedCount, body});
}

uint64_t RandomGenerator::drawBits() {
  state += 0x9e3779b97f4a7c15;
  uint64_t bits = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

llvm::raw_ostream &
mlir::gpusafe::unittest::reportFailure(const char *file, unsigned line,
                                       const char *condition) {
  constexpr unsigned maxPrintedFailures = 3;
  ++runningTest.failureCount;
  if (runningTest.failureCount > maxPrintedFailures)
    return llvm::nulls();
  return llvm::errs() << '\n'
                      << file << ':' << line << ": error: " << runningTest.name
                      << ", seed " << runningTest.seed << ": expected "
                      << condition << '\n';
}

/// Returns whether `test` passes for `seedCount` seeds from `firstSeed`.
static bool runTest(StringRef name, const RegisteredTest &test,
                    unsigned firstSeed, unsigned seedCount) {
  for (unsigned index = 0; index < seedCount; ++index) {
    runningTest = {name, firstSeed + index};
    // A failed assertion in the code under test prints this.
    llvm::PrettyStackTraceFormat context("%s, seed %u", name.str().c_str(),
                                         runningTest.seed);
    RandomGenerator random(runningTest.seed);
    test.body(random);
    if (runningTest.failureCount) {
      llvm::errs() << '\n';
      return false;
    }
  }
  return true;
}

int main(int argc, char **argv) {
  llvm::InitLLVM initialization(argc, argv);
  StringRef prefix = argc > 1 ? argv[1] : "";
  unsigned firstSeed = 0, seedCount = 1;
  if (argc > 4 ||
      (argc > 2 && StringRef(argv[2]).getAsInteger(10, firstSeed)) ||
      (argc > 3 &&
       (StringRef(argv[3]).getAsInteger(10, seedCount) || !seedCount))) {
    llvm::errs() << "usage: gpusafe-unit-tests [PREFIX [SEED [SEED_COUNT]]]\n";
    return 2;
  }

  unsigned testCount = 0;
  bool allPassed = true;
  for (const auto &[name, test] : getRegistry()) {
    if (!name.starts_with(prefix))
      continue;
    ++testCount;
    bool passed =
        runTest(name, test, firstSeed, argc > 2 ? seedCount : test.seedCount);
    allPassed &= passed;
    llvm::errs() << (passed ? "PASS: " : "FAIL: ") << name << '\n';
  }
  if (!testCount) {
    llvm::errs() << "error: no test name starts with '" << prefix << "'\n";
    return 2;
  }
  return allPassed ? 0 : 1;
}
