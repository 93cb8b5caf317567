//===- KernelWriter.h - Writes the body of a whole kernel -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The writer keeps the *axes* that are in scope: the indices of the enclosing
// loops and of the grid, each with its extent. Every access is built from them,
// so it is in bounds. A thread stores only to an element that all the parallel
// axes select, so the kernel has no race:
//
//   axes (i parallel, j parallel, k sequential)
//   loads   %b0[i, k], %b1[k, j], %b2[j % m]
//   stores  %b3[i, j], %b4[i, j, k]
//
// A *near miss* is a random deviation that makes a transformation illegal. It
// may also cause a race, and the fuzzer then skips the launch.

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELWRITER_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELWRITER_H

#include "KernelInterface.h"

namespace mlir::gpusafe::judge {

struct ScalarValue {
  TextValue name;
  DataType type;
};
using ScalarValues = SmallVector<ScalarValue, 2>;

/// An operator for reductions, scans and atomics.
struct Combiner {
  enum Identity { None, Zero, One, AllOnes, Lowest, Highest };
  /// The names of the `arith` op, of the kind of a `gpu` reduction, and of the
  /// kind of an atomic. The last two may be empty.
  StringRef mnemonic, reductionKind, atomicKind;
  Identity identity;
  /// Whether the result depends on the order of the operands, unless they are
  /// small integers.
  bool needsExactOperands = false;
};

class KernelWriter : public IRWriter {
public:
  /// Writes a random body, and adds what it uses to `interface`. Without
  /// `allowsAffineLoops`, the body can be lowered to a CFG.
  KernelWriter(GeneratorState &state, KernelInterface &interface,
               bool allowsAffineLoops);

private:
  using Emitter = function_ref<void()>;
  /// Receives the induction variable and the loop-carried values, and returns
  /// their next values.
  using LoopBody =
      function_ref<ScalarValues(const TextValue &, const ScalarValues &)>;

  struct Axis {
    TextValue index;
    ExtentId extent;
    /// Whether different threads have different indices.
    bool isParallel;
  };
  /// What the code at the insertion point may use. A region restores it.
  struct Scope {
    SmallVector<Axis, 4> axes;
    SmallVector<ScalarValue> values;
    /// The number of iterations that a nested loop may have.
    int64_t iterationBudget = 16000;
  };
  struct Access {
    std::string memref, type;
    DataType element;
    SmallVector<TextValue, 4> indices = {};
  };
  /// The distribution of a row's columns over the threads of a block.
  struct ColumnMapping {
    /// Whether the columns are those of one vector, which all blocks share.
    /// There is then no `row`.
    bool spansGrid = false;
    std::optional<Axis> row;
    /// The loop around all the phases, if there is one.
    std::optional<Axis> repetition;
    ExtentId columnCount;
    TextValue firstColumn;
    /// If unset, a thread has at most one column.
    std::optional<TextValue> step;
  };

  // Control.cpp: indices, which have the type `indexType`, and control flow.
  TextValue getIndex(int64_t value);
  TextValue getHardwareIndex(StringRef mnemonic, unsigned axis);
  TextValue getExtent(ExtentId extent);
  TextValue getBlockDim(unsigned axis);
  TextValue castIndex(const TextValue &value, StringRef from, StringRef to);
  TextValue emitIndexOp(StringRef mnemonic, TextValues operands);
  /// Emits `operands[0] * operands[1] + operands[2]`.
  TextValue emitMultiplyAdd(TextValues operands);
  TextValue emitIndexCmp(StringRef predicate, TextValues operands);
  /// Emits one of the spellings of `lhs < rhs`, for values that are not
  /// negative.
  TextValue emitLessThan(const TextValue &lhs, const TextValue &rhs);
  void emitInScope(Emitter body);
  void emitIf(const TextValue &condition, Emitter body, Emitter elseBody = {});
  /// Returns the results of `body` if `condition` holds, or else `otherwise`.
  ScalarValues emitIfElse(const TextValue &condition,
                          function_ref<ScalarValues()> body,
                          const ScalarValues &otherwise);
  ScalarValues emitWhile(const TextValue &first,
                         function_ref<TextValue(const TextValue &)> emitTest,
                         function_ref<TextValue(const TextValue &)> emitNext,
                         const ScalarValues &initial, LoopBody body);
  /// `bounds` is the lower bound, the upper bound and the step.
  ScalarValues emitLoop(TextValues bounds, const ScalarValues &initial,
                        LoopBody body);
  /// Emits a loop over the powers of two below `count`, which is at most
  /// `maxCount`.
  ScalarValues emitStrideLoop(const TextValue &count, int64_t maxCount,
                              bool isDescending, const ScalarValues &initial,
                              LoopBody body);

  // Values.cpp
  DataType pickType();
  ScalarValue getScalarConstant(DataType type, StringRef literal);
  ScalarValue pickConstant(DataType type);
  ScalarValue getScalarParameter(DataType type);
  ScalarValue emitConversion(const ScalarValue &value, DataType type);
  /// If `isOrderOpen` is set, the operator is associative and commutative.
  const Combiner &pickCombiner(DataType type, bool isOrderOpen);
  /// Returns the identity of `combiner`, or as a near miss another value.
  ScalarValue getInitialValue(const Combiner &combiner, DataType type);
  ScalarValue emitCombine(const Combiner &combiner, const ScalarValue &lhs,
                          const ScalarValue &rhs, bool mayReassociate = false);
  ScalarValue generateOperand(const Combiner &combiner, DataType type,
                              bool isOrderOpen);
  TextValue generateIndexValue(unsigned depth);
  TextValue generateDivision(const TextValue &dividend);
  TextValue generateCondition(unsigned depth);
  ScalarValue generateLeaf(DataType type);
  ScalarValue generateCall(const ScalarValue &operand);
  ScalarValue generateValue(DataType type, unsigned depth = 2);

  // Accesses.cpp
  Access createAccess(const Buffer &buffer, ArrayRef<Axis> axes);
  std::string formatAccess(const Access &access);
  ScalarValue emitLoad(const Access &access);
  void emitStore(const Access &access, const ScalarValue &value);
  /// Returns an existing buffer with the extents of `axes` that `isUsable`
  /// accepts, or a new one of `type`.
  Buffer &pickBuffer(DataType type, ArrayRef<Axis> axes,
                     unsigned existingPercent,
                     function_ref<bool(const Buffer &)> isUsable);
  /// Returns an axis whose index is a function of that of `axis`.
  Axis transformAxis(const Axis &axis);
  Axis generateTableAxis(int64_t maxSize);
  /// Returns an access to an element that no other thread accesses.
  Access generateOwnAccess(DataType type);
  ScalarValue generateLoad(DataType type,
                           Buffer::Contents contents = Buffer::Arbitrary);

  // Statements.cpp
  void generateStore(std::optional<ScalarValue> value = {});
  /// Emits a loop of one thread over a new axis.
  ScalarValues emitSequentialLoop(const ScalarValues &initial, LoopBody body);
  void generateAccumulatorInRegister();
  void generateAccumulatorInMemory();
  ScalarValue emitAtomic(const Access &access, StringRef kind,
                         const ScalarValue &operand,
                         bool mayReassociate = false);
  /// Updates a shared location with `operand`, or with a random value.
  void generateAtomic(const Combiner *combiner = nullptr,
                      std::optional<ScalarValue> operand = {});
  void generateUsedAtomic();
  void generateSpinWait();
  void generateStatement();
  void generateStatements();

  // Grids.cpp
  void generateBlockSize(interpreter::Dim3 sizes, bool needsPowerOfTwo);
  ExtentId addBlockCount(ExtentId size, ExtentId tileSize);
  TextValue emitGlobalId(unsigned axis);
  TextValue emitBoundsCheck(ArrayRef<Axis> axes);
  void emitGuardedAxis(const TextValue &index, ExtentId size, Emitter body);
  void emitLoopAxis(TextValues bounds, ExtentId size, Emitter body);
  void generateTiledAxis(unsigned axis, ExtentId size, Emitter body);
  /// Distributes a new axis of up to `maxSize` over `axis` of the grid.
  void generateGridAxis(unsigned axis, int64_t maxSize, Emitter body);
  void generateBoxedAxes(ArrayRef<unsigned> axes, int64_t maxSize);
  void generateLinearizedAxes(int64_t pointCount);
  void generatePointwiseKernel();

  // Blocks.cpp
  ScalarValues emitColumnLoop(const ScalarValues &initial, LoopBody body);
  void emitInFirstThread(Emitter body);
  void generateBlockOutput(const ScalarValue &value, bool isUniform);
  void generateReductionPhase();
  void generatePhase();
  void generateRowPhases(const TextValue &row, ExtentId rowCount);
  void generateCooperativeKernel();

  // Exchanges.cpp
  void emitBarrier();
  /// Returns an access to a workgroup array with an element for each thread.
  /// The access lacks its index.
  Access getWorkgroupArray(DataType type);
  /// `shape` is spelled as in a memref type.
  Access addWorkgroupArray(DataType type, StringRef shape);
  ScalarValue emitArrayLoad(Access array, const TextValue &index);
  void emitArrayStore(Access array, const TextValue &index,
                      const ScalarValue &value);
  TextValue generatePartner();
  ScalarValue generateExchange(const ScalarValue &value);
  ScalarValue generateTree(const Combiner &combiner, const ScalarValue &value);
  ScalarValue generateScan(const Combiner &combiner, const ScalarValue &value);
  ScalarValue generateShuffles(const Combiner &combiner,
                               const ScalarValue &value, bool isButterfly);
  ScalarValue generateTwoLevelReduction(const Combiner &combiner,
                                        const ScalarValue &value);
  ScalarValue generateTileLoop(DataType type);
  ScalarValue generateWorkgroupAtomics();

  // Tiles.cpp
  Access generateStagedTile(DataType type, const Axis &row, const Axis &column);
  void generateTiledKernel();

  KernelInterface &interface;
  Scope scope;
  /// "index" or "i32".
  std::string indexType;
  bool allowsAffineLoops, usesAffineMaps, isSigned;
  SmallVector<DataType, 2> favoredTypes;
  SmallVector<unsigned> statementWeights, phaseWeights;
  /// The probability of an index that is not simply that of an axis.
  unsigned transformPercent;
  unsigned statementDepth = 0;
  /// The extent of the last sequential loop, which later loops often share.
  std::optional<std::pair<ExtentId, int64_t>> lastLoopExtent;
  /// Whether the only axis is the global thread ID.
  bool allowsSpinWait = false;
  /// Whether the next axis of the grid may have thousands of idle blocks.
  bool allowsLargeGrid = false;
  /// The probability that a load reads a buffer that is already in use.
  unsigned reusePercent;

  /// The rest describes a kernel whose threads cooperate.
  ColumnMapping columns;
  TextValue threadId, threadCount;
  Axis threadAxis = {};
  int64_t maxThreadCount = 1;
  bool hasPowerOfTwoBlocks = true, hasFullSubgroups = true;
  /// Whether a row belongs to a subgroup, so that no barrier is allowed.
  bool hasRowPerSubgroup = false;
  SmallVector<Access, 0> workgroupArrays;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELWRITER_H
