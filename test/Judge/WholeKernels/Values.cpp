//===- Values.cpp - Random scalar expressions -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Every op here is exact and never yields poison, so two versions must agree
// bit for bit. Where the order of a float reduction is open, its operands are
// small integers. Everywhere else they are not, so that a reordering shows.

#include "KernelWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;
using mlir::gpusafe::interpreter::Argument;

DataType KernelWriter::pickType() {
  return favoredTypes[state.withProbability(70)
                          ? 0
                          : state.getRandomBelow(favoredTypes.size())];
}

ScalarValue KernelWriter::getScalarConstant(DataType type, StringRef literal) {
  std::string op = "arith.constant " + literal.str() + " : " + type.getName();
  return {getOrEmitInPrologue(op, [&] { return emitOp(op); }), type};
}

ScalarValue KernelWriter::pickConstant(DataType type) {
  return getScalarConstant(
      type, type.isFloat()
                ? state.pickRandom<StringRef>({"0.0", "1.0", "-2.5", "0.1"})
                : state.pickRandom<StringRef>({"0", "1", "3", "-1", "100"}));
}

ScalarValue KernelWriter::getScalarParameter(DataType type) {
  return {getOrEmitInPrologue(
              "parameter " + type.getName(),
              [&] {
                if (type.isFloat())
                  return interface.addScalar(type.getName(), {0.3, -1.7, 2.0});
                return interface.addScalar(
                    type.getName(), {int64_t(0), int64_t(5), int64_t(-77)});
              }),
          type};
}

ScalarValue KernelWriter::emitConversion(const ScalarValue &value,
                                         DataType type) {
  auto emitCast = [&](const char *mnemonic, const ScalarValue &operand) {
    return ScalarValue{emitOp("arith.{0} {1} : {2} to {3}",
                              {mnemonic, operand.name, operand.type.getName(),
                               type.getName()}),
                       type};
  };
  DataType from = value.type;
  if (from == type)
    return value;
  if (from.isFloat() && !type.isFloat()) {
    // A conversion could overflow, which yields poison.
    TextValue isLess =
        emitOp("arith.cmpf olt, {0}, {1} : {2}",
               {value.name, pickConstant(from).name, from.getName()});
    return emitCast("extui", {isLess, DataType::getInteger(1)});
  }
  if (!from.isFloat() && type.isFloat())
    return emitCast("sitofp", emitConversion(value, DataType::getInteger(8)));
  if (from.bitWidth == type.bitWidth)
    return emitConversion(emitConversion(value, {DataType::IEEEFloat, 32}),
                          type);
  if (from.bitWidth > type.bitWidth)
    return emitCast(type.isFloat() ? "truncf" : "trunci", value);
  return emitCast(
      type.isFloat() ? "extf" : state.pickRandom({"extsi", "extui"}), value);
}

const Combiner &KernelWriter::pickCombiner(DataType type, bool isOrderOpen) {
  // The first is the most common, and the last two need a fixed order.
  static constexpr Combiner integerCombiners[] = {
      {"addi", "add", "addi", Combiner::Zero},
      {"maxsi", "maxsi", "maxs", Combiner::Lowest},
      {"minsi", "minsi", "mins", Combiner::Highest},
      {"maxui", "maxui", "maxu", Combiner::Zero},
      {"minui", "minui", "minu", Combiner::AllOnes},
      {"andi", "and", "andi", Combiner::AllOnes},
      {"ori", "or", "ori", Combiner::Zero},
      {"xori", "xor", "xori", Combiner::Zero},
      {"muli", "mul", "muli", Combiner::One},
      {"subi", "", "", Combiner::None},
      {"subi", "", "", Combiner::Zero}};
  static constexpr Combiner floatCombiners[] = {
      {"addf", "add", "addf", Combiner::Zero, true},
      {"maximumf", "maximumf", "maximumf", Combiner::Lowest},
      {"minimumf", "minimumf", "minimumf", Combiner::Highest},
      {"maxnumf", "maxnumf", "maxnumf", Combiner::Lowest, true},
      {"minnumf", "minnumf", "minnumf", Combiner::Highest, true},
      {"subf", "", "", Combiner::None},
      {"subf", "", "", Combiner::Zero}};
  ArrayRef<Combiner> combiners = integerCombiners;
  if (type.isFloat())
    combiners = floatCombiners;
  if (isOrderOpen)
    combiners = combiners.drop_back(2);
  // bf16 has too few digits for an exact sum.
  if (isOrderOpen && type.kind == DataType::BFloat)
    combiners = combiners.drop_front();
  return combiners[state.withProbability(55)
                       ? 0
                       : state.getRandomBelow(combiners.size())];
}

ScalarValue KernelWriter::getInitialValue(const Combiner &combiner,
                                          DataType type) {
  Combiner::Identity identity = combiner.identity;
  if (identity == Combiner::None || injectFault())
    return getScalarConstant(type, type.isFloat() ? "1.0" : "3");
  bool isLowest = identity == Combiner::Lowest;
  if (isLowest || identity == Combiner::Highest) {
    APInt bits = isLowest ? APInt::getSignedMinValue(type.bitWidth)
                          : APInt::getSignedMaxValue(type.bitWidth);
    if (type.isFloat())
      bits = APFloat::getInf(type.getSemantics(), isLowest).bitcastToAPInt();
    return getScalarConstant(type, "0x" + llvm::toString(bits, 16, false));
  }
  if (type.isFloat())
    return getScalarConstant(type, state.withProbability(80) ? "0.0" : "-0.0");
  return getScalarConstant(type, identity == Combiner::Zero  ? "0"
                                 : identity == Combiner::One ? "1"
                                                             : "-1");
}

ScalarValue KernelWriter::emitCombine(const Combiner &combiner,
                                      const ScalarValue &lhs,
                                      const ScalarValue &rhs,
                                      bool mayReassociate) {
  std::string type = lhs.type.getName();
  if (combiner.mnemonic == "maxsi" && state.withProbability(30))
    return {emitOp("arith.select {0}, {1}, {2} : {3}",
                   {emitOp("arith.cmpi sgt, {0}, {1} : {2}",
                           {lhs.name, rhs.name, type}),
                    lhs.name, rhs.name, type}),
            lhs.type};
  bool hasFlag = mayReassociate && combiner.mnemonic == "addf";
  return {emitOp("arith.{0} {1}, {2}{3} : {4}",
                 {combiner.mnemonic.str(), lhs.name, rhs.name,
                  hasFlag ? " fastmath<reassoc>" : "", type}),
          lhs.type};
}

ScalarValue KernelWriter::generateOperand(const Combiner &combiner,
                                          DataType type, bool isOrderOpen) {
  // `maxnumf` may return either of two zeros, in any order.
  bool isSum = combiner.mnemonic == "addf";
  if (!combiner.needsExactOperands || (isSum && !isOrderOpen))
    return generateValue(type, state.getRandomBelow(3));
  ScalarValue operand = generateLoad(type, Buffer::SmallIntegers);
  if (isSum && state.withProbability(30))
    operand.name =
        emitOp("arith.mulf {0}, {1} : {2}",
               {operand.name, generateLoad(type, Buffer::SmallIntegers).name,
                type.getName()});
  return operand;
}

/// Returns integers at the boundaries of 32-bit arithmetic, and small ones.
static std::vector<Argument> getBoundaryIndices(bool isWide, bool hasZero) {
  std::vector<int64_t> values = {1,  2,   3,   7,     10,           24,
                                 64, 100, 641, 65537, 0x7fffffff,   -1,
                                 -6, 5,   12,  33,    -0x80000000LL};
  values.insert(values.end(), {46341, 1 << 20, 1 << 30, 0x7ffffc00, -1000});
  if (hasZero)
    values.insert(values.end(), 4, 0);
  if (isWide)
    values.insert(values.end(),
                  {0x80000000, 0xfffffff0, 0x100000003, 0x7fffffffffffffff});
  return {values.begin(), values.end()};
}

TextValue KernelWriter::generateDivision(const TextValue &dividend) {
  bool mayBeZero = state.withProbability(15);
  TextValue divisor =
      getOrEmitInPrologue(mayBeZero ? "divisor or zero" : "divisor", [&] {
        return interface.addScalar(
            indexType, getBoundaryIndices(indexType == "index", mayBeZero));
      });
  StringRef mnemonic = state.pickRandom<StringRef>(
      {"divui", "divui", "remui", "remui", "divsi", "remsi", "ceildivui",
       "ceildivsi", "floordivsi"});
  if (!mayBeZero)
    return emitIndexOp(mnemonic, {dividend, divisor});
  TextValue result = createName();
  emitLine("{0} = scf.if {1} -> {2} {",
           {result, emitIndexCmp("ne", {divisor, getIndex(0)}), indexType});
  emitLine("scf.yield {0} : {2}\n} else {\nscf.yield {1} : {2}\n}",
           {emitIndexOp(mnemonic, {dividend, divisor}), dividend, indexType});
  return result;
}

TextValue KernelWriter::generateIndexValue(unsigned depth) {
  if (depth && state.withProbability(75)) {
    TextValue lhs = generateIndexValue(depth - 1);
    switch (state.pickWeightedIndex({4, 5, 1, 1, 2})) {
    case 0:
      return generateDivision(lhs);
    case 1: {
      StringRef mnemonic = state.pickRandom<StringRef>(
          {"addi", "addi", "subi", "muli", "muli", "minui", "maxui", "minsi",
           "maxsi", "xori", "ori", "andi"});
      return emitIndexOp(mnemonic, {lhs, generateIndexValue(depth - 1)});
    }
    case 2: {
      TextValue rhs = generateIndexValue(depth - 1);
      StringRef predicate = state.pickRandom<StringRef>({"slt", "sge", "ult"});
      TextValue condition = emitIndexCmp(
          predicate, {lhs, state.withProbability(50) ? getIndex(0) : rhs});
      return emitOp("arith.select {0}, {1}, {2} : {3}",
                    {condition, rhs, lhs, indexType});
    }
    case 3: {
      if (indexType != "index")
        return lhs;
      StringRef type =
          state.pickRandom<StringRef>({"i8", "i16", "i32", "i32", "i64"});
      return castIndex(castIndex(lhs, "index", type), type, "index");
    }
    default: {
      StringRef mnemonic = state.pickRandom<StringRef>(
          {"shli", "shrui", "shrsi", "remui", "divui", "andi"});
      return emitIndexOp(mnemonic,
                         {lhs, getIndex(state.pickRandom({1, 2, 3, 4, 24}))});
    }
    }
  }
  if (injectFault()) {
    StringRef mnemonic = state.pickRandom<StringRef>(
        {"thread_id", "block_id", "block_dim", "grid_dim"});
    return getHardwareIndex(mnemonic, state.pickRandom({0, 0, 1, 2}));
  }
  if (!scope.values.empty() && state.withProbability(25)) {
    ScalarValue value =
        emitConversion(scope.values.back(), DataType::getInteger(32));
    return castIndex(value.name, "i32", indexType);
  }
  if (injectFault(2))
    return castIndex(emitOp("gpu.lane_id"), "index", indexType);
  if (scope.axes.empty() || state.withProbability(20))
    return getOrEmitInPrologue("offset", [&] {
      return interface.addScalar(
          indexType, getBoundaryIndices(indexType == "index", true));
    });
  const Axis &axis = scope.axes[state.getRandomBelow(scope.axes.size())];
  return state.withProbability(85) ? axis.index : getExtent(axis.extent);
}

TextValue KernelWriter::generateCondition(unsigned depth) {
  if (state.withProbability(35)) {
    StringRef predicate =
        state.pickRandom<StringRef>({"ult", "slt", "uge", "ne", "eq"});
    TextValue lhs = generateIndexValue(1);
    return emitIndexCmp(predicate,
                        {lhs, state.withProbability(50)
                                  ? generateIndexValue(0)
                                  : getIndex(state.pickRandom({0, 1, 18}))});
  }
  DataType type = pickType();
  return emitOp("arith.cmp{0}, {1}, {2} : {3}",
                {type.isFloat() ? "f ogt" : "i sgt",
                 generateValue(type, depth).name, pickConstant(type).name,
                 type.getName()});
}

ScalarValue KernelWriter::generateLeaf(DataType type) {
  unsigned loadWeight = interface.buffers.size() < 5 ? 16 : 2;
  switch (state.pickWeightedIndex(
      {loadWeight, scope.values.empty() ? 0U : 4U, 1, 1, 2})) {
  case 0:
    return generateLoad(type);
  case 1:
    return emitConversion(
        scope.values[state.getRandomBelow(scope.values.size())], type);
  case 2:
    return pickConstant(type);
  case 3:
    return getScalarParameter(type);
  default:
    break;
  }
  TextValue index = generateIndexValue(state.getRandomBelow(4));
  if (indexType != "index")
    return emitConversion({index, DataType::getInteger(32)}, type);
  TextValue wide = castIndex(index, "index", "i64");
  // Folding the halves lets a narrow result show a wrong high bit.
  if (type.bitWidth < 64 && state.withProbability(50)) {
    TextValue amount = getScalarConstant(DataType::getInteger(64), "32").name;
    wide = emitOp("arith.addi {0}, {1} : i64",
                  {wide, emitOp("arith.shrui {0}, {1} : i64", {wide, amount})});
  }
  return emitConversion({wide, DataType::getInteger(64)}, type);
}

ScalarValue KernelWriter::generateCall(const ScalarValue &operand) {
  std::string name = "callee" + std::to_string(state.numSymbols);
  ++state.numSymbols;
  std::string type = operand.type.getName();
  state.declarations +=
      llvm::formatv("func.func private @{0}(%x: {1}) -> {1} {{\n"
                    "%y = arith.add{2} %x, %x : {1}\nreturn %y : {1}\n}\n",
                    name, type, operand.type.isFloat() ? "f" : "i");
  return {
      emitOp("func.call @{0}({1}) : ({2}) -> {2}", {name, operand.name, type}),
      operand.type};
}

ScalarValue KernelWriter::generateValue(DataType type, unsigned depth) {
  if (!depth)
    return generateLeaf(type);
  std::string typeName = type.getName();
  ScalarValue lhs = generateValue(type, depth - 1);
  auto emitResult = [&](const std::string &pattern, TextValues operands) {
    return ScalarValue{emitOp(pattern + " : " + typeName, operands), type};
  };
  switch (state.pickWeightedIndex({20, 8, 3, 3, 2, 1})) {
  case 0: {
    std::string mnemonic =
        type.isFloat()
            ? state.pickRandom({"addf", "addf", "subf", "mulf", "maximumf"})
            : state.pickRandom({"addi", "subi", "muli", "xori", "minsi"});
    return emitResult("arith." + mnemonic + " {0}, {1}",
                      {lhs.name, generateValue(type, depth - 1).name});
  }
  case 1:
    return lhs;
  case 2:
    return emitResult(
        "arith.select {0}, {1}, {2}",
        {generateCondition(0), lhs.name, generateLeaf(type).name});
  case 3:
    return emitIfElse(
        generateCondition(0),
        [&] { return ScalarValues{generateValue(type, depth - 1)}; }, {lhs})[0];
  case 4: {
    if (type.isFloat())
      return emitResult("math.fma {0}, {1}, {0}",
                        {lhs.name, generateLeaf(type).name});
    // A widened division must not divide by zero in its inactive lanes.
    ScalarValue divisor = generateLeaf(type);
    TextValue isNonzero =
        emitOp("arith.cmpi ne, {0}, {1} : {2}",
               {divisor.name, getScalarConstant(type, "0").name, typeName});
    auto emitQuotient = [&] {
      return ScalarValues{
          emitResult("arith.divui {0}, {1}", {lhs.name, divisor.name})};
    };
    return emitIfElse(isNonzero, emitQuotient, {lhs})[0];
  }
  default:
    return generateCall(lhs);
  }
}
