//===- DataMemory.cpp - Typed accesses, globals, atomics and calls --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// No access races. A location is only read, or belongs to one thread, or is
// updated by commutative atomics whose old values are unused. Where it changes
// between those uses, a barrier lies between.

#include "DataGenerator.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

static constexpr unsigned globalSpace = 1, workgroupSpace = 3,
                          constantSpace = 4;

/// LLVM inlines a `func.func` that only has MLIR's `no_inline`.
static constexpr StringLiteral noInlineAttribute =
    R"({passthrough = ["noinline"]})";

static std::string getByteArrayType(unsigned size) {
  return "!llvm.array<" + std::to_string(size) + " x i8>";
}

static std::string formatAlignment(unsigned alignment) {
  return alignment ? "{alignment = " + std::to_string(alignment) + "}" : "";
}

TextValue DataGenerator::getThreadIndex() {
  return hasThreadParameter ? TextValue("%thread") : getGlobalThreadId();
}

std::string DataGenerator::createSymbol(const char *prefix) {
  ++state.numSymbols;
  return llvm::formatv("@{0}{1}_{2}", prefix, state.seed, state.numSymbols);
}

DataGenerator::Address
DataGenerator::emitElementAddress(const Address &base, const TextValue &index,
                                  const std::string &elementType,
                                  const char *indexType) {
  return {emitOp("llvm.getelementptr {0}[{1}] : ({2}, {3}) -> {2}, {4}",
                 {base, index, base.getType(), indexType, elementType}),
          base.space};
}

DataValue DataGenerator::emitLoad(const Address &address, DataType type,
                                  unsigned alignment) {
  return {emitOp("llvm.load {0} {1} : {2} -> {3}",
                 {address, formatAlignment(alignment), address.getType(),
                  type.getName()})
              .text,
          type};
}

void DataGenerator::emitStore(const DataValue &value, const Address &address,
                              unsigned alignment) {
  assert(value.guard.empty() && value.hasExactBits &&
         "a stored value must be determined");
  emitLine("llvm.store {0}, {1} {2} : {3}, {4}",
           {value, address, formatAlignment(alignment), value.type.getName(),
            address.getType()});
}

DataGenerator::Address DataGenerator::getOperandTable(DataType type) {
  unsigned offset = getOperandTableOffset(type);
  return {getOrEmitInPrologue("table " + std::to_string(offset),
                              [&] {
                                return emitElementAddress(
                                    {"%operands", globalSpace},
                                    getConstant(offset), "i8");
                              }),
          globalSpace};
}

DataValue DataGenerator::generateOperandLoad(DataType type) {
  DataType loadedType = type;
  loadedType.bitWidth = type.getContainerBitWidth();
  // Each sequence visits the table in another order. Sequence 0 is uniform.
  unsigned sequence = state.pickRandom({0, 1, 1, 1, 2, 2, 2, 3, 3, 3});
  unsigned stride = llvm::bit_ceil(type.numElements);
  auto emitIndex = [&] {
    TextValue start = hasThreadParameter ? getConstant(sequence)
                                         : state.pickRandom({"%a", "%b", "%c"});
    TextValue factor = getConstant(2 * state.getRandomBelow(64) + 1);
    TextValue index = emitArith(
        "muli",
        {sequence ? emitArith("addi", {getThreadIndex(), start}) : start,
         factor});
    return emitArith("andi",
                     {index, getConstant(numOperandsPerTable - stride)});
  };
  TextValue index = getOrEmitInPrologue(
      llvm::formatv("index {0} {1}", sequence, stride), emitIndex);
  Address address = emitElementAddress(getOperandTable(loadedType), index,
                                       loadedType.getElementType().getName());
  unsigned size = loadedType.bitWidth / 8;
  DataValue value = emitLoad(address, loadedType,
                             state.withProbability(70) ? size * stride : size);
  // The high bits of a boundary value are a boundary value of a narrower type.
  if (loadedType != type && state.withProbability(40))
    value = emitElementwise(
        "arith.shrui",
        {value,
         getIntegerConstant(loadedType, loadedType.bitWidth - type.bitWidth)});
  return loadedType == type ? value : emitResize(value, type.bitWidth);
}

/// Generates a load whose index is a narrow expression, which may wrap.
DataValue DataGenerator::generateIndexedLoad(DataType type, unsigned depth) {
  if (type.isVector() || type.bitWidth != type.getContainerBitWidth())
    return generateElementMove(type, depth);
  static_assert(numOperandsPerTable == 256, "each i8 must be a valid index");
  DataValue narrowIndex =
      generateDeterminedValue(DataType::getInteger(8), depth);
  Address base = getOperandTable(type);
  const char *extension = "arith.extui $0 : $S to $T";
  if (state.withProbability(50)) {
    base = emitElementAddress(base, getConstant(128), type.getName());
    extension = "arith.extsi $0 : $S to $T";
  }
  DataValue index = emitTyped(DataType::getInteger(64), extension, narrowIndex);
  return emitLoad(emitElementAddress(base, index, type.getName(), "i64"), type);
}

DataGenerator::Address DataGenerator::allocateResults(unsigned size) {
  unsigned offset = llvm::alignTo(state.numResultBytes, 64);
  state.numResultBytes = offset + size;
  return emitElementAddress({"%results", globalSpace}, getConstant(offset),
                            "i8");
}

DataGenerator::Address DataGenerator::allocateThreadResults(unsigned size) {
  Address base = allocateResults(state.getMaxNumThreads() * size);
  return emitElementAddress(base, getThreadIndex(), getByteArrayType(size));
}

void DataGenerator::emitResultStore(const DataValue &value) {
  DataValue stored = emitDetermined(value);
  // The bits after a value that ends within a byte would be unspecified.
  unsigned containerWidth = stored.type.getContainerBitWidth();
  if (stored.type.getTotalBitWidth() % 8 ||
      (stored.type.bitWidth != containerWidth && state.withProbability(50)))
    stored = emitResize(stored, containerWidth);
  unsigned size = llvm::bit_ceil(stored.type.getTotalBitWidth() / 8);
  Address address = allocateThreadResults(size);
  emitStore(stored, address, state.withProbability(90) ? size : 1);
}

DataValue DataGenerator::generateStoredExpression() {
  DataType type = generateType();
  DataValue value =
      generateDeterminedValue(type, state.pickRandom({1, 2, 3, 3, 4, 4}));
  emitResultStore(value);
  return value;
}

DataGenerator::Address DataGenerator::emitAlloca(DataType type,
                                                 unsigned count) {
  unsigned space = state.getPrivateSpace();
  std::string allocatedType =
      count == 1
          ? type.getName()
          : llvm::formatv("!llvm.array<{0} x {1}>", count, type.getName());
  std::string key = "alloca " + createName().text;
  return {getOrEmitInPrologue(
              key,
              [&] {
                return emitOp(
                    "llvm.alloca {0} x {1} : (i32) -> !llvm.ptr<{2}>",
                    {getConstant(1), allocatedType, std::to_string(space)});
              }),
          space};
}

/// Updates a private variable. In a branch or a loop, it becomes a phi.
DataValue DataGenerator::generateVariableUpdate() {
  if (variables.empty() || state.withProbability(15)) {
    DataType type = generateType();
    Address address = emitAlloca(type, 1);
    getOrEmitInPrologue("initializer " + address.text, [&] {
      emitStore(generateOperandLoad(type), address);
      return address;
    });
    variables.emplace_back(address, type);
  }
  auto [address, type] = variables[state.getRandomBelow(variables.size())];
  DataValue old = emitLoad(address, type);
  availableValues.push_back(old);
  DataValue operand = generateValue(type, 2);
  DataValue updated = emitDetermined(emitElementwise(
      type.isFloat() ? "arith.addf"
                     : state.pickRandom({"arith.addi", "arith.xori"}),
      {old, operand}));
  emitStore(updated, address);
  emitResultStore(updated);
  return updated;
}

DataValue DataGenerator::generatePrivateArrayAccess() {
  constexpr unsigned count = 3;
  DataType type = generateType();
  Address array = emitAlloca(type, count);
  for (unsigned index = 0; index < count; ++index) {
    DataValue value = emitDetermined(generateOperand(type, 0));
    emitStore(value,
              emitElementAddress(array, getConstant(index), type.getName()));
  }
  DataValue value = generateDeterminedValue(type, 1);
  emitStore(value,
            emitElementAddress(array, generateIndex(count), type.getName()));
  Address address =
      emitElementAddress(array, generateIndex(count), type.getName());
  // A part of an element is read with another type.
  unsigned size = type.getTotalBitWidth() / 8;
  if (type.getTotalBitWidth() % 8 == 0 && size > 1 &&
      state.withProbability(40)) {
    unsigned offset = state.getRandomBelow(size);
    type = DataType::getInteger(
        8 * (1 + state.getRandomBelow(std::min(size - offset, 16u))));
    address = emitElementAddress(address, getConstant(offset), "i8");
    value = emitLoad(address, type, /*alignment=*/1);
  } else {
    value = emitLoad(address, type);
  }
  emitResultStore(value);
  return value;
}

DataGenerator::Address
DataGenerator::defineGlobal(DataType type, unsigned count, unsigned space,
                            ArrayRef<APInt> elements, bool isConstant) {
  std::string initializer;
  if (!elements.empty()) {
    std::string literal = formatElements(type, elements);
    std::string shape = std::to_string(count) + "x";
    if (type.isVector())
      shape += std::to_string(type.numElements) + "x";
    if (type.isVector() && elements.size() > 1) {
      SmallVector<std::string> rows;
      for (; !elements.empty();
           elements = elements.drop_front(type.numElements))
        rows.push_back(
            formatElements(type, elements.take_front(type.numElements)));
      literal = "[" + llvm::join(rows, ", ") + "]";
    }
    initializer = llvm::formatv("dense<{0}> : {1}<{2}{3}>", literal,
                                type.isVector() ? "vector" : "tensor", shape,
                                type.getElementType().getName());
  }
  std::string symbol = createSymbol("global");
  state.declarations += llvm::formatv(
      "llvm.mlir.global {0} {1} {2}({3}) {{addr_space = {4} : i32} : "
      "!llvm.array<{5} x {6}>\n",
      space == workgroupSpace ? "internal"
                              : state.pickRandom({"internal", "external"}),
      isConstant ? "constant" : "", symbol, initializer, space, count,
      type.getName());
  return {emitOp("llvm.mlir.addressof {0} : !llvm.ptr<{1}>",
                 {symbol, std::to_string(space)}),
          space};
}

DataValue DataGenerator::generateTableLookup() {
  DataType type = generateType();
  unsigned count = 2 + state.getRandomBelow(7);
  unsigned space = state.pickRandom({globalSpace, constantSpace});
  Address table =
      defineGlobal(type, count, space,
                   generateElements(type, count * type.numElements), true);
  DataValue value = emitLoad(
      emitElementAddress(table, generateIndex(count), type.getName()), type);
  emitResultStore(value);
  return value;
}

DataValue DataGenerator::generateMutableGlobalUpdate() {
  DataType type = generateType();
  Address array = defineGlobal(type, state.getMaxNumThreads(), globalSpace,
                               generateElements(type, 1));
  Address address = emitElementAddress(array, getThreadIndex(), type.getName());
  DataValue old = emitLoad(address, type);
  emitResultStore(old);
  availableValues.push_back(old);
  emitStore(generateDeterminedValue(type), address);
  // The optimizer cannot forward the stored value to a volatile load.
  DataValue updated(emitOp("llvm.load volatile {0} : !llvm.ptr<1> -> {1}",
                           {address, type.getName()})
                        .text,
                    type);
  emitResultStore(updated);
  return updated;
}

/// Generates a function that is not inlined, and passes typed values both ways.
DataValue DataGenerator::generateTypedCall() {
  DataType type = generateType();
  DataValue argument = generateDeterminedValue(generateType(), 1);
  DataGenerator callee(state, /*hasThreadParameter=*/true);
  DataValue parameter("%value", argument.type);
  callee.emitResultStore(parameter);
  callee.availableValues.push_back(parameter);
  callee.emitLine("func.return {0} : {1}",
                  {callee.generateDeterminedValue(type), type.getName()});
  std::string symbol = createSymbol("function");
  state.declarations += llvm::formatv(
      "func.func private {0}({1}, %thread: i32, %value: {2}) -> {3} attributes "
      "{5} {{\n{4}}\n",
      symbol, bufferParameters, argument.type.getName(), type.getName(),
      callee.getText(), noInlineAttribute);
  DataValue result(
      emitOp("func.call {0}(%operands, %results, {1}, {2}) : (!llvm.ptr<1>, "
             "!llvm.ptr<1>, i32, {3}) -> {4}",
             {symbol, getThreadIndex(), argument, argument.type.getName(),
              type.getName()})
          .text,
      type);
  emitResultStore(result);
  return result;
}

std::string DataGenerator::generateStraightLineFunction(GeneratorState &state,
                                                        StringRef name) {
  DataGenerator body(state, /*hasThreadParameter=*/true);
  body.generateStoredExpression();
  body.generateStoredExpression();
  return llvm::formatv("func.func @{0}({1}, %thread: i32) attributes "
                       "{3} {{\n{2}func.return\n}\n",
                       name, bufferParameters, body.getText(),
                       noInlineAttribute);
}

std::string DataGenerator::generateSynchronization(bool isGridWide) {
  const char *deviceScope =
      isAMD ? R"(syncscope("agent") )" : R"(syncscope("device") )";
  const char *workgroupScope =
      isAMD ? R"(syncscope("workgroup") )" : R"(syncscope("block") )";
  std::string scope = state.pickRandom(
      {"", deviceScope, isGridWide ? deviceScope : workgroupScope});
  return scope + state.pickRandom({"monotonic", "monotonic", "acquire",
                                   "release", "acq_rel", "seq_cst"});
}

DataValue DataGenerator::emitAtomicUpdate(const char *kind,
                                          const Address &address,
                                          const DataValue &operand,
                                          bool isGridWide) {
  return {emitOp("llvm.atomicrmw {0} {1}, {2} {3} : {4}, {5}",
                 {kind, address, operand, generateSynchronization(isGridWide),
                  address.getType(), operand.type.getName()})
              .text,
          operand.type};
}

const char *DataGenerator::pickCommutativeAtomic() {
  return state.pickRandom(
      {"add", "sub", "_and", "_or", "_xor", "max", "min", "umax", "umin"});
}

DataType DataGenerator::generateAtomicType(bool isFloat) {
  if (isFloat)
    return generateElementType(DataType::getInteger(1), isFloat);
  return DataType::getInteger(state.pickRandom({8, 16, 32, 32, 64, 64}));
}

/// Generates an atomic on a location that only this thread accesses, so that
/// any operation and its old value are determined.
DataValue DataGenerator::generateExclusiveAtomic() {
  DataType type = generateAtomicType(state.withProbability(35));
  // A narrow atomic may be implemented on its whole word, which it has alone.
  unsigned size = type.bitWidth / 8;
  Address word = state.withProbability(85)
                     ? allocateThreadResults(std::max(size, 4u))
                     : emitAlloca(DataType::getInteger(64), 1);
  unsigned position = size < 4 ? state.getRandomBelow(4 / size) : 0;
  Address address =
      emitElementAddress(word, getConstant(position), type.getName());
  emitStore(generateDeterminedValue(type, 0), address);
  DataValue operand = emitDetermined(generateOperand(type, 1));
  DataValue old = operand;
  if (type.isFloat()) {
    const char *kind =
        state.pickRandom({"fadd", "fadd", "fsub", "fmaximum", "xchg"});
    old = emitAtomicUpdate(kind, address, operand, /*isGridWide=*/false);
    DataValue updated = emitLoad(address, type);
    updated.hasExactBits = false;
    emitStore(emitDetermined(updated), address);
  } else if (state.withProbability(25)) {
    TextValue pair =
        emitOp("llvm.cmpxchg {0}, {1}, {2} {3} monotonic : {4}, {5}",
               {address, generateDeterminedValue(type, 0), operand,
                generateSynchronization(/*isGridWide=*/false),
                address.getType(), type.getName()});
    std::string pairType = " : !llvm.struct<(" + type.getName() + ", i1)>";
    old = emitTyped(type, "llvm.extractvalue " + pair.text + "[0]" + pairType);
    emitResultStore(
        emitTyped(DataType::getInteger(1),
                  "llvm.extractvalue " + pair.text + "[1]" + pairType));
  } else {
    const char *kind = state.withProbability(50)
                           ? pickCommutativeAtomic()
                           : state.pickRandom({"xchg", "nand", "uinc_wrap",
                                               "udec_wrap", "usub_sat"});
    old = emitAtomicUpdate(kind, address, operand, /*isGridWide=*/false);
  }
  emitResultStore(old);
  if (word.space != globalSpace)
    emitResultStore(emitLoad(address, type));
  return old;
}

/// Generates a commutative atomic on elements of `results` that all threads of
/// the grid share.
DataValue DataGenerator::generateGridAtomic() {
  constexpr unsigned count = 32;
  DataType type = generateAtomicType(/*isFloat=*/false);
  Address array = allocateResults(count * type.bitWidth / 8);
  TextValue index =
      emitArith("andi", {getThreadIndex(), getConstant(count - 1)});
  Address address = emitElementAddress(array, index, type.getName());
  DataValue operand = generateDeterminedValue(type, 1);
  emitAtomicUpdate(pickCommutativeAtomic(), address, operand,
                   /*isGridWide=*/true);
  return operand;
}

/// Each thread writes one element of a workgroup global, may update another
/// atomically, and reads a third.
DataValue
DataGenerator::generateWorkgroupExchange(function_ref<void()> barrier) {
  bool hasAtomic = state.withProbability(50);
  DataType type = hasAtomic ? generateAtomicType(state.withProbability(25))
                            : generateType();
  // Sums of small integers are exact in every float type, in any order.
  auto generateElement = [&] {
    if (!hasAtomic || !type.isFloat())
      return generateDeterminedValue(type, 1);
    return emitDetermined(emitTyped(type, "arith.uitofp $0 : $S to $T",
                                    generateIndex(/*bound=*/8)));
  };
  // The word that holds a narrow atomic's element must be within the array.
  unsigned count = llvm::alignTo(state.getMaxBlockSize(), 4);
  Address array = defineGlobal(type, count, workgroupSpace, {});
  auto emitAddress = [&](unsigned mask) {
    TextValue index =
        emitArith("andi", {getLinearThreadId(), getConstant(mask)});
    return emitElementAddress(array, index, type.getName());
  };
  DataValue initial = generateElement();
  // In a loop, this barrier follows the load of the previous iteration.
  barrier();
  emitStore(initial, emitAddress(~0u));
  barrier();
  if (hasAtomic) {
    DataValue operand = generateElement();
    const char *kind = type.isFloat() ? "fadd" : pickCommutativeAtomic();
    emitAtomicUpdate(kind, emitAddress(~3u), operand, /*isGridWide=*/false);
    barrier();
  }
  DataValue value = emitLoad(emitAddress(~state.getRandomBelow(32)), type);
  emitResultStore(value);
  return value;
}
