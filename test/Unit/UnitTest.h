//===- UnitTest.h - Registry of named unit tests --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// All files in this directory link into `gpusafe-unit-tests`. A test is written
// as:
//
//   GPUSAFE_RANDOM_TEST(DominatorTree, RootDominatesItself, /*seedCount=*/100)
//   {
//     Digraph graph = generateGraph(random);
//     GPUSAFE_EXPECT(DominatorTree(graph, 0).dominates(0, 0)) << graph;
//   }
//
// `gpusafe-unit-tests [PREFIX [SEED [SEED_COUNT]]]` runs the tests whose name,
// here "DominatorTree.RootDominatesItself", starts with PREFIX.

#ifndef GPUSAFE_TEST_UNIT_UNITTEST_H
#define GPUSAFE_TEST_UNIT_UNITTEST_H

#include "llvm/Support/raw_ostream.h"

#include <cstdint>
#include <initializer_list>

namespace mlir::gpusafe::unittest {

/// A SplitMix64 generator. Unlike the standard distributions, it gives the same
/// sequence for a seed on every platform.
class RandomGenerator {
public:
  explicit RandomGenerator(uint64_t seed) : state(seed) {}

  /// Returns 64 random bits.
  uint64_t drawBits();
  /// Returns a number from 0 to `bound - 1`.
  unsigned drawBelow(unsigned bound) { return drawBits() % bound; }
  /// Returns true with a probability of `percentage` / 100.
  bool drawBool(unsigned percentage = 50) {
    return drawBelow(100) < percentage;
  }
  template <typename T>
  T drawFrom(std::initializer_list<T> choices) {
    return choices.begin()[drawBelow(choices.size())];
  }

private:
  uint64_t state;
};

/// Registers `body` to run once for each seed below `seedCount`. A test stops
/// after the first seed that fails.
struct TestRegistration {
  TestRegistration(const char *name, unsigned seedCount,
                   void (*body)(RandomGenerator &));
};

/// Fails the running test. Prints its name, its seed and `condition`, and
/// returns the stream for details.
llvm::raw_ostream &reportFailure(const char *file, unsigned line,
                                 const char *condition);

} // namespace mlir::gpusafe::unittest

/// Defines a test whose body takes its input from the generator `random`.
#define GPUSAFE_RANDOM_TEST(suite, name, seedCount)                            \
  static void test##suite##name(::mlir::gpusafe::unittest::RandomGenerator &); \
  static const ::mlir::gpusafe::unittest::                                     \
      TestRegistration register##suite##name(#suite "." #name, seedCount,      \
                                             test##suite##name);               \
  static void test##suite##name(                                               \
      [[maybe_unused]] ::mlir::gpusafe::unittest::RandomGenerator &random)

/// Defines a test that runs once.
#define GPUSAFE_TEST(suite, name) GPUSAFE_RANDOM_TEST(suite, name, 1)

/// Fails the test, which continues, unless the condition holds. Details may
/// follow after `<<`, and are evaluated only on failure.
#define GPUSAFE_EXPECT(...)                                                    \
  for (bool hasFailed = !(__VA_ARGS__); hasFailed; hasFailed = false)          \
  ::mlir::gpusafe::unittest::reportFailure(__FILE__, __LINE__, #__VA_ARGS__)

#endif // GPUSAFE_TEST_UNIT_UNITTEST_H
