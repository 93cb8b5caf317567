//===- IRWriter.h - Writes MLIR text --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_IRWRITER_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_IRWRITER_H

#include "DataTypes.h"
#include "GpuSafe/Interpreter/Execution.h"
#include "GpuSafe/Models/Target.h"

#include "llvm/ADT/StringMap.h"

#include <random>

namespace mlir::gpusafe::judge {

/// The intended uniformity of a value. It only guides generation; the
/// interpreter determines the actual uniformity.
enum UniformityLevel { Divergent, Subgroup, Workgroup };

/// The name of an SSA value, or any other text to substitute into a pattern.
struct TextValue {
  TextValue(std::string text = {}, UniformityLevel level = Workgroup)
      : text(std::move(text)), level(level) {}
  TextValue(const char *text) : TextValue(std::string(text)) {}
  TextValue as(UniformityLevel newLevel) const { return {text, newLevel}; }

  std::string text;
  UniformityLevel level;
};

using TextValues = std::initializer_list<TextValue>;

/// The random number generator of one seed, and the options that all of its
/// functions share.
struct GeneratorState {
  GeneratorState(uint64_t seed, const Target &target)
      : seed(seed), target(target), random(seed) {}

  unsigned getRandomBelow(unsigned bound) { return random() % bound; }
  bool withProbability(unsigned percent) {
    return getRandomBelow(100) < percent;
  }
  template <typename T>
  T pickRandom(std::initializer_list<T> options) {
    return options.begin()[getRandomBelow(options.size())];
  }
  /// Returns an index of `weights`, with a probability proportional to its
  /// weight.
  size_t pickWeightedIndex(ArrayRef<unsigned> weights);
  /// Returns the address space of private memory.
  unsigned getPrivateSpace() const { return target.triple.isAMDGCN() ? 5 : 0; }
  /// These two are upper bounds for all launches.
  unsigned getMaxNumThreads() const {
    return 2 * block[0] * block[1] * block[2];
  }
  unsigned getMaxBlockSize() const {
    return hasKnownBlockSize ? getMaxNumThreads() / 2 : 3 * target.subgroupSize;
  }

  uint64_t seed;
  const Target &target;
  std::mt19937_64 random;
  interpreter::Dim3 block = {1, 1, 1};
  bool hasKnownBlockSize = false;
  /// Whether the kernel has break, continue, goto and early return.
  bool hasJumps = false;
  /// Whether a trap is followed by `unreachable`, which `scf` cannot represent.
  bool hasUnreachable = false;
  /// Whether the kernel function has a memref in workgroup memory.
  bool hasWorkgroupMemRef = false;
  /// Whether collectives are guarded by random expressions.
  bool hasRandomGuards = false;
  /// The probabilities of a divergent condition and of an injected fault.
  unsigned divergencePercent = 0, faultPercent = 0;
  bool hasInjectedFault = false;
  unsigned numOutputStores = 0, numLabels = 0;

  /// Whether the kernel computes on typed data, which the rest describes.
  bool hasData = false;
  /// The probabilities that the type of a statement is a float and a vector.
  unsigned floatPercent = 0, vectorPercent = 0;
  /// These two have one entry for integers, and one for floats.
  DataType favoredTypes[2][2] = {};
  SmallVector<unsigned> expressionWeights[2];
  /// The globals and the functions that data statements have defined.
  std::string declarations;
  unsigned numSymbols = 0;
  /// The size of the buffer `results`, which is never empty.
  unsigned numResultBytes = 1;
};

/// Accumulates the text of one function body.
class IRWriter {
public:
  explicit IRWriter(GeneratorState &state)
      : state(state), subgroupSize(state.target.subgroupSize),
        isAMD(state.target.triple.isAMDGCN()) {}
  std::string getText() const { return prologue + text; }

protected:
  bool injectFault(unsigned rarity = 1) {
    bool isInjected = state.withProbability(state.faultPercent / rarity);
    state.hasInjectedFault |= isInjected;
    return isInjected;
  }
  /// Returns `correct`, or one of `faulty` if a fault is injected.
  template <typename T>
  T pickCorrectOrFaulty(T correct, std::initializer_list<T> faulty) {
    if (injectFault())
      return state.pickRandom(faulty);
    return correct;
  }

  /// Emits `pattern`, in which `{N}` is replaced with element N of `operands`.
  void emitLine(StringRef pattern, TextValues operands = {});
  TextValue createName(UniformityLevel level = Workgroup);
  /// Emits an op with one result, which has the minimum level of `operands`.
  TextValue emitOp(StringRef pattern, TextValues operands = {});
  /// Emits the `arith` op `mnemonic` on two i32 values.
  TextValue emitArith(const char *mnemonic, TextValues operands);
  TextValue emitCmp(const char *predicate, TextValues operands);
  TextValue emitNot(const TextValue &condition);
  TextValue emitZeroExtend(const TextValue &condition);

  /// Returns the value for `key`. The first call emits it with `write` in the
  /// function's prologue, where it dominates all uses.
  TextValue getOrEmitInPrologue(const std::string &key,
                                function_ref<TextValue()> write);
  TextValue getConstant(int value);
  TextValue getBoolConstant(bool value);
  TextValue getGpuIndex(const std::string &id, UniformityLevel level);
  TextValue getThreadId(unsigned axis);
  /// Returns the block size along `axis`, which may be a constant if it is
  /// known.
  TextValue getBlockSize(unsigned axis);
  TextValue getLinearThreadId();
  TextValue getGlobalThreadId();
  TextValue getLaneId();

  TextValue emitGEP(const TextValue &base, const TextValue &index,
                    unsigned space);
  TextValue emitInputLoad(const TextValue &index);
  /// Stores `integer` to the thread's next output word. If `accumulate` is set,
  /// the stored value also depends on the word's previous value.
  void emitOutputStore(const TextValue &integer, bool accumulate);

  GeneratorState &state;
  const int subgroupSize;
  const bool isAMD;

private:
  std::string prologue, text;
  llvm::StringMap<TextValue> prologueValues;
  bool inPrologue = false;
  unsigned numNames = 0;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_IRWRITER_H
