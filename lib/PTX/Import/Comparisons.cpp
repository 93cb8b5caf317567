//===- Comparisons.cpp - Imports comparisons and selections ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// For example, `setp.lt.and.s32 p|q, a, b, c` becomes
//
//   t = icmp slt a, b;  p = t & c;  q = !t & c

#include "Importer.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

static std::optional<LLVM::ICmpPredicate> getIntegerPredicate(StringRef name,
                                                              bool isSigned) {
  using enum LLVM::ICmpPredicate;
  return llvm::StringSwitch<std::optional<LLVM::ICmpPredicate>>(name)
      .Case("eq", eq)
      .Case("ne", ne)
      .Case("lt", isSigned ? slt : ult)
      .Case("le", isSigned ? sle : ule)
      .Case("gt", isSigned ? sgt : ugt)
      .Case("ge", isSigned ? sge : uge)
      .Case("lo", ult)
      .Case("ls", ule)
      .Case("hi", ugt)
      .Case("hs", uge)
      .Default(std::nullopt);
}

static std::optional<LLVM::FCmpPredicate> getFloatPredicate(StringRef name) {
  using enum LLVM::FCmpPredicate;
  return llvm::StringSwitch<std::optional<LLVM::FCmpPredicate>>(name)
      .Case("eq", oeq)
      .Case("ne", one)
      .Case("lt", olt)
      .Case("le", ole)
      .Case("gt", ogt)
      .Case("ge", oge)
      .Case("equ", ueq)
      .Case("neu", une)
      .Case("ltu", ult)
      .Case("leu", ule)
      .Case("gtu", ugt)
      .Case("geu", uge)
      .Case("num", ord)
      .Case("nan", uno)
      .Default(std::nullopt);
}

static Value createClassTest(OpEmitter &emitter, Value value,
                             llvm::FPClassTest classes) {
  return emitter.create<LLVM::IsFPClass>(emitter.builder.getI1Type(), value,
                                         uint32_t(classes));
}

static Value getFloatZero(OpEmitter &emitter, Value other) {
  return emitter.createBitcast(emitter.getConstantLike(other, 0),
                               other.getType());
}

/// Reads the elements of operand `index` of a comparison, flushed for `.ftz`.
static SmallVector<Value> readComparands(BodyImporter &importer, unsigned index,
                                         DataType type) {
  SmallVector<Value> elements = {importer.read(index, type)};
  if (type.count > 1)
    elements = importer.createExtractElements(elements.front());
  if (!type.isFloat() || !importer.hasModifier("ftz") ||
      type.elementWidth == 64)
    return elements;
  for (Value &element : elements) {
    Value isSubnormal = createClassTest(importer, element, llvm::fcSubnormal);
    element = importer.createSelect(isSubnormal,
                                    getFloatZero(importer, element), element);
  }
  return elements;
}

bool ptx::importComparison(BodyImporter &importer) {
  bool isPredicate = importer.instruction->opcode == "setp";
  if (importer.types.empty() || importer.types.size() > (isPredicate ? 1 : 2))
    return false;
  DataType type = importer.types.back(), resultType = importer.types.front();
  std::optional<LLVM::ICmpPredicate> integerPredicate;
  std::optional<LLVM::FCmpPredicate> floatPredicate;
  for (StringRef modifier : importer.instruction->modifiers) {
    if (type.isFloat() && !floatPredicate)
      floatPredicate = getFloatPredicate(modifier);
    if (!type.isFloat() && !integerPredicate)
      integerPredicate = getIntegerPredicate(modifier, type.isSigned());
  }
  if ((!integerPredicate && !floatPredicate) ||
      resultType.getWidth() < 8 * type.count || type.elementWidth > 64)
    return false;
  StringRef combination = importer.findModifier({"and", "or", "xor"});
  if (!importer.expectOperands(combination.empty() ? 3 : 4))
    return true;

  SmallVector<Value> lefts = readComparands(importer, 1, type);
  SmallVector<Value> rights = readComparands(importer, 2, type);
  SmallVector<Value> results;
  for (auto [lhs, rhs] : llvm::zip_equal(lefts, rights))
    results.push_back(
        floatPredicate
            ? Value(importer.create<LLVM::FCmpOp>(*floatPredicate, lhs, rhs))
            : importer.create<LLVM::ICmpOp>(*integerPredicate, lhs, rhs));
  if (type.count == 1 && isPredicate &&
      importer.getOperand(0).kind == Operand::Pair)
    results.push_back(importer.createNot(results.front()));
  if (!combination.empty()) {
    Value other = importer.read(3, predicateType);
    for (Value &result : results)
      result = combination == "and"
                   ? Value(importer.create<LLVM::AndOp>(result, other))
               : combination == "or"
                   ? Value(importer.create<LLVM::OrOp>(result, other))
                   : importer.create<LLVM::XOrOp>(result, other);
  }
  if (isPredicate)
    return importer.writePair(results);

  // `set` writes 1.0 to a float, and all ones to an integer.
  unsigned width = resultType.getWidth() / type.count;
  Operand one;
  one.value = resultType.isFloat() ? 1 : -1;
  Value ifTrue =
      importer.getConstant(width, getLiteralBits(one, resultType.getElement()));
  for (Value &result : results)
    result =
        importer.createSelect(result, ifTrue, importer.getConstant(width, 0));
  return importer.writeResult(importer.createConcat(results));
}

bool ptx::importSelection(BodyImporter &importer) {
  bool hasPredicate = importer.instruction->opcode == "selp";
  if (importer.types.size() != (hasPredicate ? 1 : 2) ||
      importer.types.back().count > 1)
    return false;
  if (!importer.expectOperands(4))
    return true;
  Value ifTrue = importer.read(1, importer.types.front());
  Value ifFalse = importer.read(2, importer.types.front());
  Value condition;
  if (hasPredicate) {
    condition = importer.read(3, predicateType);
  } else if (Value sign = readComparands(importer, 3, importer.types[1])[0];
             importer.types[1].isFloat()) {
    condition = importer.create<LLVM::FCmpOp>(LLVM::FCmpPredicate::oge, sign,
                                              getFloatZero(importer, sign));
  } else {
    condition = importer.createCompare(LLVM::ICmpPredicate::sge, sign, 0);
  }
  return importer.writeResult(
      importer.createSelect(condition, ifTrue, ifFalse));
}

bool ptx::importFloatTest(BodyImporter &importer) {
  ArrayRef<StringRef> modifiers = importer.instruction->modifiers;
  if (importer.types.size() != 1 || !importer.types.front().isFloat() ||
      importer.types.front().count > 1 || modifiers.size() != 2)
    return false;
  // PTX counts zero as a normal number.
  auto classes = llvm::StringSwitch<llvm::FPClassTest>(modifiers.front())
                     .Case("finite", llvm::fcFinite)
                     .Case("infinite", llvm::fcInf)
                     .Case("number", ~llvm::fcNan)
                     .Case("notanumber", llvm::fcNan)
                     .Case("normal", llvm::fcNormal | llvm::fcZero)
                     .Case("subnormal", llvm::fcSubnormal)
                     .Default(llvm::fcNone);
  if (!classes)
    return false;
  if (!importer.expectOperands(2))
    return true;
  return importer.writeResult(createClassTest(
      importer, importer.read(1, importer.types.front()), classes));
}
