//===- DataGenerator.h - Generates computations on typed data -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Generates random expressions on integers, floats and vectors, whose operands
// come from the buffer `operands`, and stores their values in `results`. Every
// stored byte is determined, so two correct executions agree exactly:
//
// - A value that may be poison has a guard, which is false where it is. The
//   guard is applied at some later use, so ops meet with no select between:
//
//     %shifted = arith.shli %x, %n : i64       // guard: %n < 64
//     %narrow = arith.trunci %shifted : i64 to i32
//     %stored = arith.select %guard, %narrow, %zero : i32
//
// - A computed NaN is replaced with a constant before its bits are observed.

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_DATAGENERATOR_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_DATAGENERATOR_H

#include "IRWriter.h"

namespace mlir::gpusafe::judge {

struct DataValue : TextValue {
  DataValue(std::string name, DataType type)
      : TextValue(std::move(name), Divergent), type(type) {}

  DataType type;
  /// An i1 value of the same shape, which is never poison, and is true only
  /// where this value is not. It is empty if this value is never poison.
  std::string guard;
  /// Whether the sign and the payload of a NaN are determined.
  bool hasExactBits = true;
};

class DataGenerator : public IRWriter {
public:
  /// The parameters through which a function reaches the two buffers.
  static constexpr StringLiteral bufferParameters =
      "%operands: !llvm.ptr<1>, %results: !llvm.ptr<1>";

  /// Chooses the types and the kinds of expression that `state` favours.
  static void generatePreferences(GeneratorState &state);
  /// Returns a function `name(operands, results, thread: i32)` with no control
  /// flow, which accesses no other memory.
  static std::string generateStraightLineFunction(GeneratorState &state,
                                                  StringRef name);

protected:
  /// `hasThreadParameter` says that the function has no access to the thread's
  /// IDs, and receives its global index as `%thread`.
  explicit DataGenerator(GeneratorState &state, bool hasThreadParameter = false)
      : IRWriter(state), hasThreadParameter(hasThreadParameter) {}

  // DataExpressions.cpp
  DataType generateType();
  /// Returns a random expression of `type` with at most `depth` levels.
  DataValue generateValue(DataType type, unsigned depth);
  /// Returns a random expression that is not poison, and has exact bits.
  DataValue generateDeterminedValue(DataType type, unsigned depth = 2);
  DataValue emitDetermined(const DataValue &value);
  DataValue emitResize(const DataValue &value, unsigned bitWidth);
  /// Emits an op whose result has `type`. In `pattern`, `$T` is that type and
  /// `$S` is the type of the first of `operands`, whose guards it inherits.
  DataValue emitTyped(DataType type, StringRef pattern,
                      ArrayRef<DataValue> operands = {});

  // DataMemory.cpp
  void emitResultStore(const DataValue &value);
  /// Each of these stores its results, and returns one of them.
  DataValue generateStoredExpression();
  DataValue generateVariableUpdate();
  DataValue generatePrivateArrayAccess();
  DataValue generateTableLookup();
  DataValue generateMutableGlobalUpdate();
  DataValue generateTypedCall();
  DataValue generateExclusiveAtomic();
  DataValue generateGridAtomic();
  /// All threads of the workgroup must execute this. It emits `barrier`.
  DataValue generateWorkgroupExchange(function_ref<void()> barrier);

  /// The values that expressions may reuse. They dominate the insertion point.
  std::vector<DataValue> availableValues;

private:
  /// One kind of expression. `generate` takes the type and the operands' depth.
  struct ExpressionKind {
    DataValue (DataGenerator::*generate)(DataType, unsigned);
    unsigned weight;
  };

  // DataExpressions.cpp
  static DataType generateAnyElementType(GeneratorState &state, bool isFloat);
  /// Returns a type with the shape of `shape`.
  DataType generateElementType(DataType shape, bool isFloat);
  /// Returns a constant of `type`. One of `elements` stands for all.
  DataValue getTypedConstant(DataType type, ArrayRef<APInt> elements);
  DataValue getIntegerConstant(DataType type, int64_t value);
  /// Returns `count` boundary values of `type`'s elements.
  SmallVector<APInt> generateElements(DataType type, unsigned count);
  static std::string formatElements(DataType type, ArrayRef<APInt> elements);
  DataValue generateConstant(DataType type);
  DataValue generateLeaf(DataType type);
  /// Returns an expression or a constant.
  DataValue generateOperand(DataType type, unsigned depth);
  /// Records that `value` is poison unless `condition` holds.
  DataValue addGuard(DataValue value, const DataValue &condition);
  DataValue applyGuard(const DataValue &value);
  DataValue emitSelect(const DataValue &condition, const DataValue &ifTrue,
                       const DataValue &ifFalse);
  /// Emits `opName`, an op whose operands and result have one type.
  DataValue emitElementwise(const std::string &opName,
                            ArrayRef<DataValue> operands);
  DataValue emitComparison(const std::string &predicate, const DataValue &left,
                           const DataValue &right);
  /// Returns an i1 value with the shape of `shape`.
  DataValue generateComparison(DataType shape, unsigned depth);
  DataValue generateSelect(DataType type, unsigned depth);
  DataValue generateBitcast(DataType type, unsigned depth);
  DataValue generateElementMove(DataType type, unsigned depth);
  /// Returns a value of type i32 below `bound`.
  DataValue generateIndex(unsigned bound);

  // DataArithmetic.cpp
  static ArrayRef<ExpressionKind> getExpressionKinds(bool isFloat);
  DataValue generateBinary(DataType type, unsigned depth,
                           std::initializer_list<const char *> opNames);
  DataValue generateIntegerArithmetic(DataType type, unsigned depth);
  DataValue generateBitwiseLogic(DataType type, unsigned depth);
  DataValue generateSaturation(DataType type, unsigned depth);
  DataValue generateBitCount(DataType type, unsigned depth);
  DataValue generateOverflowingArithmetic(DataType type, unsigned depth);
  DataValue generateExtendedProduct(DataType type, unsigned depth);
  DataValue generateDivision(DataType type, unsigned depth);
  DataValue generateShift(DataType type, unsigned depth);
  DataValue generateFunnelShift(DataType type, unsigned depth);
  DataValue generateIntegerResize(DataType type, unsigned depth);
  DataValue generateExtendedComparison(DataType type, unsigned depth);
  DataValue generateVectorReduction(DataType type, unsigned depth);
  DataValue generateFloatToInteger(DataType type, unsigned depth);
  DataValue generateFloatArithmetic(DataType type, unsigned depth);
  DataValue generateFloatDivision(DataType type, unsigned depth);
  DataValue generateFma(DataType type, unsigned depth);
  DataValue generateFloatExtremum(DataType type, unsigned depth);
  DataValue generateSignOperation(DataType type, unsigned depth);
  DataValue generateRounding(DataType type, unsigned depth);
  DataValue generateFloatResize(DataType type, unsigned depth);
  DataValue generateIntegerToFloat(DataType type, unsigned depth);

  // DataMemory.cpp
  struct Address : TextValue {
    unsigned space;
    std::string getType() const {
      return "!llvm.ptr<" + std::to_string(space) + ">";
    }
  };
  TextValue getThreadIndex();
  std::string createSymbol(const char *prefix);
  Address emitElementAddress(const Address &base, const TextValue &index,
                             const std::string &elementType,
                             const char *indexType = "i32");
  /// An `alignment` of 0 is that of the type.
  DataValue emitLoad(const Address &address, DataType type,
                     unsigned alignment = 0);
  void emitStore(const DataValue &value, const Address &address,
                 unsigned alignment = 0);
  Address getOperandTable(DataType type);
  DataValue generateOperandLoad(DataType type);
  DataValue generateIndexedLoad(DataType type, unsigned depth);
  /// Reserves `size` bytes of `results`.
  Address allocateResults(unsigned size);
  /// Reserves `size` bytes of `results` for each thread, and returns its own.
  Address allocateThreadResults(unsigned size);
  Address emitAlloca(DataType type, unsigned count);
  /// Defines an array of `count` elements. It is uninitialized if `elements` is
  /// empty, and one element stands for all.
  Address defineGlobal(DataType type, unsigned count, unsigned space,
                       ArrayRef<APInt> elements, bool isConstant = false);
  /// Returns a random ordering, and a scope that includes the workgroup, or the
  /// grid if `isGridWide` is set.
  std::string generateSynchronization(bool isGridWide);
  DataValue emitAtomicUpdate(const char *kind, const Address &address,
                             const DataValue &operand, bool isGridWide);
  const char *pickCommutativeAtomic();
  DataType generateAtomicType(bool isFloat);

  bool hasThreadParameter;
  /// The private variables of this function.
  SmallVector<std::pair<Address, DataType>, 0> variables;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_DATAGENERATOR_H
