//===- OpEmitter.h - Builds the ops of imported instructions --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_PTX_IMPORT_OPEMITTER_H
#define GPUSAFE_LIB_PTX_IMPORT_OPEMITTER_H

#include "GpuSafe/PTX/Import.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe::ptx {

/// NVPTX's address spaces.
enum AddressSpace : unsigned {
  GenericSpace = 0,
  GlobalSpace = 1,
  SharedSpace = 3,
  ConstantSpace = 4,
  LocalSpace = 5,
};

/// The type that a modifier such as "s32" or "f16x2" names.
struct DataType {
  enum Kind : uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

  /// Returns `std::nullopt` for other modifiers, and for types such as "e4m3"
  /// that only opaque instructions have.
  static std::optional<DataType> parse(StringRef modifier);
  static DataType getBits(unsigned width) { return {Bits, width}; }

  bool isSigned() const { return kind == Signed; }
  bool isFloat() const { return kind == Float || kind == BFloat; }
  unsigned getWidth() const { return elementWidth * count; }
  DataType getElement() const { return {kind, elementWidth}; }

  Kind kind;
  unsigned elementWidth;
  /// The number of elements that are packed in one register.
  unsigned count = 1;
};

constexpr DataType predicateType = {DataType::Predicate, 1},
                   wordType = {DataType::Unsigned, 32};

/// Returns the value of `value` if it is an integer constant of at most 64
/// bits.
std::optional<uint64_t> getConstantBits(Value value);

/// Creates ops, and gives them the location and the attributes of the current
/// instruction. Constants are uniqued in the *prologue*, which becomes the
/// start of the entry block.
class OpEmitter : private OpBuilder::Listener {
public:
  explicit OpEmitter(Location functionLoc);

  /// Starts the instruction `mnemonic` at `instructionLoc`.
  void startInstruction(StringRef mnemonic, Location instructionLoc,
                        bool isCounted);
  /// Moves the prologue to the start of `entry`, without its unused ops.
  void insertPrologue(Block &entry);

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, loc, std::forward<Arguments>(arguments)...);
  }
  /// Returns the integer, float or vector type that represents `type`.
  Type getType(DataType type);
  Type getPointerType(unsigned space = GenericSpace);
  static unsigned getWidth(Type type);

  Value getConstant(unsigned width, int64_t value);
  Value getConstantLike(Value other, int64_t value) {
    return getConstant(getWidth(other.getType()), value);
  }
  Value getUndef(Type type);
  /// Returns the address in `pointer`, which the prologue or a function
  /// argument defines, as an integer of `width` bits.
  Value getIntegerAddress(Value pointer, unsigned width);

  Value createBitcast(Value value, Type type);
  /// Returns the bits of `value`, extended or truncated to `width`.
  Value createResize(Value value, unsigned width, bool isSigned = false);
  Value createCompare(LLVM::ICmpPredicate predicate, Value lhs, int64_t rhs);
  Value createSelect(Value condition, Value ifTrue, Value ifFalse);
  Value createNot(Value value);
  /// Shifts `value` by the i32 `amount`, which may exceed its width.
  Value createShiftLeft(Value value, Value amount);
  Value createShiftRight(Value value, Value amount, bool isSigned);
  /// Splits the bits of `value` into `count` integers, least significant first.
  SmallVector<Value> createSplit(Value value, unsigned count);
  Value createConcat(ArrayRef<Value> parts);
  Value createVector(ArrayRef<Value> elements);
  SmallVector<Value> createExtractElements(Value vector);
  /// Returns the type of `types` as one result: null, the only one, or a
  /// struct.
  Type getResultType(ArrayRef<Type> types);
  /// Converts between several values and one value of their result type.
  Value createResult(ArrayRef<Value> values);
  SmallVector<Value> createExtractResults(Operation *op);
  /// Calls the intrinsic `llvm.nvvm.<name>`, and returns its `resultTypes`.
  SmallVector<Value> createIntrinsic(const Twine &name,
                                     ArrayRef<Value> operands,
                                     ArrayRef<Type> resultTypes = {});

  OpBuilder builder, prologueBuilder;
  Location loc;
  const Location functionLoc;

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override;
  template <typename Op>
  Value createLogicalShift(Value value, Value amount);

  Block prologue;
  DenseMap<std::pair<unsigned, int64_t>, Value> constants;
  DenseMap<Type, Value> undefs;
  DenseMap<std::pair<Value, unsigned>, Value> integerAddresses;
  StringRef currentMnemonic;
  /// The number of instructions for which no op accounts yet.
  unsigned pendingCount = 0;
  DenseMap<std::pair<StringRef, unsigned>, DictionaryAttr> attributes;
};

} // namespace mlir::gpusafe::ptx

#endif // GPUSAFE_LIB_PTX_IMPORT_OPEMITTER_H
