//===- Control.cpp - Indices, branches and loops --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each construct has several spellings with one meaning, so that a pass must
// match by meaning. For example, `lhs < rhs` may be written as `rhs > lhs`, or
// as `!(lhs >= rhs)`, on `index` or on i32, signed or unsigned.

#include "KernelWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;

TextValue KernelWriter::getIndex(int64_t value) {
  std::string op =
      "arith.constant " + std::to_string(value) + " : " + indexType;
  return getOrEmitInPrologue(op, [&] { return emitOp(op); });
}

TextValue KernelWriter::castIndex(const TextValue &value, StringRef from,
                                  StringRef to) {
  if (from == to)
    return value;
  return emitOp("arith.index_cast{0} {1} : {2} to {3}",
                {isSigned ? "" : "ui", value, from.str(), to.str()});
}

TextValue KernelWriter::getHardwareIndex(StringRef mnemonic, unsigned axis) {
  std::string op = "gpu." + mnemonic.str() + " " + "xyz"[axis];
  return getOrEmitInPrologue(
      op, [&] { return castIndex(emitOp(op), "index", indexType); });
}

TextValue KernelWriter::getExtent(ExtentId extent) {
  if (std::optional<int64_t> value = interface.getConstant(extent))
    return getIndex(*value);
  std::string name = interface.useExtent(extent);
  return getOrEmitInPrologue(
      name, [&] { return castIndex(name, "index", indexType); });
}

TextValue KernelWriter::getBlockDim(unsigned axis) {
  return getOrEmitInPrologue("block size " + std::to_string(axis), [&] {
    std::optional<int64_t> size = interface.getConstant(interface.block[axis]);
    return size && state.withProbability(50)
               ? getIndex(*size)
               : getHardwareIndex("block_dim", axis);
  });
}

TextValue KernelWriter::emitIndexOp(StringRef mnemonic, TextValues operands) {
  return emitOp("arith." + mnemonic.str() + " {0}, {1} : " + indexType,
                operands);
}

TextValue KernelWriter::emitMultiplyAdd(TextValues operands) {
  if (usesAffineMaps)
    return emitOp("affine.apply affine_map<()[s0, s1, s2] -> (s0 * s1 + s2)>()"
                  "[{0}, {1}, {2}]",
                  operands);
  std::string suffix = state.withProbability(25) ? " overflow<nsw> : " : " : ";
  suffix += indexType;
  TextValue product = emitOp("arith.muli {0}, {1}" + suffix, operands);
  StringRef order = state.pickRandom<StringRef>({"{0}, {1}", "{1}, {0}"});
  return emitOp("arith.addi " + order.str() + suffix,
                {product, operands.begin()[2]});
}

TextValue KernelWriter::emitIndexCmp(StringRef predicate, TextValues operands) {
  return emitOp("arith.cmpi " + predicate.str() + ", {0}, {1} : " + indexType,
                operands);
}

TextValue KernelWriter::emitLessThan(const TextValue &lhs,
                                     const TextValue &rhs) {
  std::string sign = isSigned ? "s" : "u";
  switch (state.pickWeightedIndex({12, 2, 1, 1})) {
  case 0:
    return emitIndexCmp(sign + "lt", {lhs, rhs});
  case 1:
    return emitIndexCmp(sign + "gt", {rhs, lhs});
  case 2:
    return emitNot(emitIndexCmp(sign + "ge", {lhs, rhs}));
  default:
    return emitIndexCmp("sle", {lhs, emitIndexOp("subi", {rhs, getIndex(1)})});
  }
}

void KernelWriter::emitInScope(Emitter body) {
  llvm::SaveAndRestore restore(scope);
  body();
}

void KernelWriter::emitIf(const TextValue &condition, Emitter body,
                          Emitter elseBody) {
  emitLine("scf.if {0} {", {condition});
  emitInScope(body);
  if (elseBody) {
    emitLine("} else {");
    emitInScope(elseBody);
  }
  emitLine("}");
}

/// Returns the names of `values`, each after a comma.
static std::string formatNames(const ScalarValues &values) {
  std::string text;
  for (const ScalarValue &value : values)
    text += ", " + value.name.text;
  return text;
}

/// Returns the types of `values`, each after a comma.
static std::string formatTypes(const ScalarValues &values) {
  std::string text;
  for (const ScalarValue &value : values)
    text += ", " + value.type.getName();
  return text;
}

/// Returns the end of a terminator with the operands `values`.
static std::string formatOperands(const ScalarValues &values) {
  if (values.empty())
    return "";
  return formatNames(values).substr(1) + " :" + formatTypes(values).substr(1);
}

/// Returns values of the types of `values`, named `prefix` and their position.
static ScalarValues renameValues(ScalarValues values, const std::string &prefix,
                                 size_t firstPosition = 0) {
  for (auto [index, value] : llvm::enumerate(values))
    value.name = prefix + std::to_string(firstPosition + index);
  return values;
}

/// Returns "argument = initial" for each value, each after a comma.
static std::string formatInitializers(const ScalarValues &arguments,
                                      const ScalarValues &initial) {
  std::string text;
  for (auto [argument, value] : llvm::zip_equal(arguments, initial))
    text += ", " + argument.name.text + " = " + value.name.text;
  return text;
}

ScalarValues KernelWriter::emitIfElse(const TextValue &condition,
                                      function_ref<ScalarValues()> body,
                                      const ScalarValues &otherwise) {
  if (otherwise.empty()) {
    emitIf(condition, [&] { body(); });
    return {};
  }
  TextValue result = createName();
  emitLine("{0}:{1} = scf.if {2} -> ({3}) {",
           {result, std::to_string(otherwise.size()), condition,
            formatTypes(otherwise).substr(2)});
  emitInScope([&] { emitLine("scf.yield" + formatOperands(body())); });
  emitLine("} else {\nscf.yield{0}\n}", {formatOperands(otherwise)});
  return renameValues(otherwise, result.text + "#");
}

ScalarValues
KernelWriter::emitWhile(const TextValue &first,
                        function_ref<TextValue(const TextValue &)> emitTest,
                        function_ref<TextValue(const TextValue &)> emitNext,
                        const ScalarValues &initial, LoopBody body) {
  TextValue result = createName(), index = createName();
  ScalarValues arguments = renameValues(initial, index.text + "_");
  std::string types = indexType + formatTypes(initial);
  emitLine("{0}:{1} = scf.while ({2} = {3}{4}) : ({5}) -> ({5}) {",
           {result, std::to_string(initial.size() + 1), index, first,
            formatInitializers(arguments, initial), types});
  emitLine("scf.condition({0}) {1}{2} : {3}",
           {emitTest(index), index, formatNames(arguments), types});
  std::string header = index.text + ": " + indexType;
  for (const ScalarValue &argument : arguments)
    header += ", " + argument.name.text + ": " + argument.type.getName();
  emitLine("} do {\n^bb0({0}):", {header});
  emitInScope([&] {
    ScalarValues next = body(index, arguments);
    emitLine("scf.yield {0}{1} : {2}\n}",
             {emitNext(index), formatNames(next), types});
  });
  return renameValues(initial, result.text + "#", 1);
}

ScalarValues KernelWriter::emitLoop(TextValues bounds,
                                    const ScalarValues &initial,
                                    LoopBody body) {
  const TextValue &lower = bounds.begin()[0], &upper = bounds.begin()[1],
                  &step = bounds.begin()[2];
  if (state.withProbability(10))
    return emitWhile(
        lower,
        [&](const TextValue &index) { return emitLessThan(index, upper); },
        [&](const TextValue &index) {
          return emitIndexOp("addi", {index, step});
        },
        initial, body);

  // The bounds of an affine loop must be defined outside all regions, as the
  // extents are.
  bool isAffine = allowsAffineLoops && usesAffineMaps &&
                  StringRef(upper.text).starts_with("%n") &&
                  lower.text == getIndex(0).text &&
                  step.text == getIndex(1).text;
  TextValue result = createName(), index = createName();
  ScalarValues arguments = renameValues(initial, index.text + "_");
  std::string header = isAffine ? "affine.for {0} = 0 to {2}"
                                : "scf.for {0} = {1} to {2} step {3}";
  if (!isAffine && !isSigned && state.withProbability(10))
    header.insert(header.find(' '), " unsigned");
  if (!initial.empty())
    header = result.text + ":" + std::to_string(initial.size()) + " = " +
             header + " iter_args(" +
             formatInitializers(arguments, initial).substr(2) + ") -> (" +
             formatTypes(initial).substr(2) + ")";
  if (indexType != "index")
    header += " : " + indexType;
  emitLine(header + " {", {index, lower, upper, step});
  // The variable of an affine loop cannot be a symbol of a map.
  llvm::SaveAndRestore restore(usesAffineMaps, usesAffineMaps && !isAffine);
  emitInScope([&] {
    emitLine("{0}.yield{1}\n}", {isAffine ? "affine" : "scf",
                                 formatOperands(body(index, arguments))});
  });
  return renameValues(initial, result.text + "#");
}

ScalarValues KernelWriter::emitStrideLoop(const TextValue &count,
                                          int64_t maxCount, bool isDescending,
                                          const ScalarValues &initial,
                                          LoopBody body) {
  int64_t stepCount = llvm::Log2_64_Ceil(maxCount);
  if (stepCount > 1 && injectFault())
    --stepCount;
  TextValue largest = getIndex((int64_t(1) << stepCount) / 2);
  TextValue one = getIndex(1);
  // In the first two forms the caller's guards skip the strides from `count`.
  switch (state.pickWeightedIndex({2, 1, 4})) {
  case 0: {
    ScalarValues values = initial;
    for (int64_t step : llvm::seq(stepCount))
      values = body(getIndex(1 << (isDescending ? stepCount - 1 - step : step)),
                    values);
    return values;
  }
  case 1:
    return emitLoop({getIndex(0), getIndex(stepCount), one}, initial,
                    [&](const TextValue &step, const ScalarValues &values) {
                      return body(isDescending
                                      ? emitIndexOp("shrui", {largest, step})
                                      : emitIndexOp("shli", {one, step}),
                                  values);
                    });
  default:
    break;
  }
  bool usesShift = state.withProbability(50);
  auto emitNext = [&](const TextValue &stride) {
    if (usesShift)
      return emitIndexOp(isDescending ? "shrui" : "shli", {stride, one});
    StringRef division = isSigned ? "divsi" : "divui";
    return emitIndexOp(isDescending ? division : "muli", {stride, getIndex(2)});
  };
  auto emitTest = [&](const TextValue &stride) {
    return isDescending ? emitLessThan(getIndex(0), stride)
                        : emitLessThan(stride, count);
  };
  TextValue first = one;
  if (isDescending)
    first = hasPowerOfTwoBlocks ? emitNext(count) : largest;
  return emitWhile(first, emitTest, emitNext, initial, body);
}
