//===- Arithmetic.cpp - Imports arithmetic and conversions ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// PTX defines the cases that are undefined in LLVM, so the ops guard against
// them. For example, `div.u32 d, a, b` becomes
//
//   d = b == 0 ? -1 : udiv(a, b == 0 ? 1 : b)
//
// Float instructions become ops only if they round to nearest and do not flush.
// `neg.f32` and `abs.f32` stay opaque too, because they canonicalize a NaN.

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;
using LLVM::ICmpPredicate;

/// Returns whether the current instruction has one integer type.
static bool hasIntegerType(const BodyImporter &importer) {
  if (importer.types.size() != 1 || importer.hasModifier("rn"))
    return false;
  DataType type = importer.types.front();
  return type.kind == DataType::Signed || type.kind == DataType::Unsigned;
}

static bool importFloatArithmetic(BodyImporter &importer) {
  StringRef opcode = importer.instruction->opcode;
  bool isRounded = importer.hasModifier("rn");
  if (importer.types.size() != 1 ||
      importer.instruction->modifiers.size() != 1U + isRounded)
    return false;
  DataType type = importer.types.front();
  bool isUnary = opcode == "neg" || opcode == "abs";
  bool isFused = opcode == "fma" || opcode == "mad";
  if (type.kind != DataType::Float || type.elementWidth < 32 ||
      type.count > 1 || (isUnary && type.elementWidth < 64) ||
      !(isUnary || isFused || opcode == "add" || opcode == "sub" ||
        opcode == "mul" || (opcode == "div" && isRounded)))
    return false;
  if (!importer.expectOperands(isUnary ? 2 : isFused ? 4 : 3))
    return true;
  Value lhs = importer.read(1, type);
  if (opcode == "neg")
    return importer.writeResult(importer.create<LLVM::FNegOp>(lhs));
  if (opcode == "abs")
    return importer.writeResult(importer.create<LLVM::FAbsOp>(lhs));
  Value rhs = importer.read(2, type);
  if (isFused)
    return importer.writeResult(
        importer.create<LLVM::FMAOp>(lhs, rhs, importer.read(3, type)));
  if (opcode == "add")
    return importer.writeResult(importer.create<LLVM::FAddOp>(lhs, rhs));
  if (opcode == "sub")
    return importer.writeResult(importer.create<LLVM::FSubOp>(lhs, rhs));
  if (opcode == "mul")
    return importer.writeResult(importer.create<LLVM::FMulOp>(lhs, rhs));
  return importer.writeResult(importer.create<LLVM::FDivOp>(lhs, rhs));
}

/// Writes `lhs + rhs` or `lhs - rhs`, with the saturation and the carries that
/// the current instruction has.
static bool writeSum(BodyImporter &importer, Value lhs, Value rhs,
                     bool isSubtraction) {
  if (importer.hasModifier("sat")) {
    if (importer.types.front().isSigned())
      return importer.writeResult(
          isSubtraction ? Value(importer.create<LLVM::SSubSat>(lhs, rhs))
                        : importer.create<LLVM::SAddSat>(lhs, rhs));
    return importer.writeResult(
        isSubtraction ? Value(importer.create<LLVM::USubSat>(lhs, rhs))
                      : importer.create<LLVM::UAddSat>(lhs, rhs));
  }
  // The flag is the inverse of a borrow, as the hardware computes a + ~b + 1.
  // nvcc's 128-bit division relies on that, by following `subc.cc` with `addc`.
  auto invertIfBorrow = [&](Value flag) {
    return isSubtraction ? importer.createNot(flag) : flag;
  };
  SmallVector<Value, 2> terms = {rhs};
  if (importer.instruction->opcode.ends_with("c")) {
    Value flag = importer.readRegister(importer.getCarryRegister());
    terms.push_back(importer.createResize(invertIfBorrow(flag),
                                          OpEmitter::getWidth(lhs.getType())));
  }
  Value sum = lhs, carry;
  for (Value term : terms) {
    Value next = isSubtraction ? Value(importer.create<LLVM::SubOp>(sum, term))
                               : importer.create<LLVM::AddOp>(sum, term);
    if (importer.hasModifier("cc")) {
      Value wraps = importer.create<LLVM::ICmpOp>(
          ICmpPredicate::ult, isSubtraction ? sum : next, term);
      carry = carry ? importer.create<LLVM::OrOp>(carry, wraps) : wraps;
    }
    sum = next;
  }
  if (carry) {
    Value flag = invertIfBorrow(carry);
    importer.writeRegister(importer.getCarryRegister(), flag);
  }
  return importer.writeResult(sum);
}

static bool usesCarry(const BodyImporter &importer) {
  return importer.hasModifier("cc") ||
         importer.instruction->opcode.ends_with("c");
}

static Value createExtremum(OpEmitter &emitter, Value lhs, Value rhs,
                            bool isMax, bool isSigned) {
  if (isSigned)
    return isMax ? Value(emitter.create<LLVM::SMaxOp>(lhs, rhs))
                 : emitter.create<LLVM::SMinOp>(lhs, rhs);
  return isMax ? Value(emitter.create<LLVM::UMaxOp>(lhs, rhs))
               : emitter.create<LLVM::UMinOp>(lhs, rhs);
}

bool ptx::importArithmetic(BodyImporter &importer) {
  if (!hasIntegerType(importer))
    return importFloatArithmetic(importer);
  DataType type = importer.types.front();
  if (type.count > 1 && usesCarry(importer))
    return false;
  StringRef opcode = importer.instruction->opcode;
  bool isUnary = opcode == "neg" || opcode == "abs";
  if (!importer.expectOperands(isUnary ? 2 : 3))
    return true;
  Value lhs = importer.read(1, type);
  auto getZero = [&] {
    return importer.createBitcast(importer.getConstantLike(lhs, 0),
                                  lhs.getType());
  };
  if (opcode == "neg")
    return importer.writeResult(importer.create<LLVM::SubOp>(getZero(), lhs));
  if (opcode == "abs")
    return importer.writeResult(importer.create<LLVM::AbsOp>(
        lhs.getType(), lhs, /*is_int_min_poison=*/false));
  Value rhs = importer.read(2, type);
  if (opcode != "min" && opcode != "max")
    return writeSum(importer, lhs, rhs, opcode.starts_with("sub"));
  Value result =
      createExtremum(importer, lhs, rhs, opcode == "max", type.isSigned());
  if (importer.hasModifier("relu"))
    result = importer.create<LLVM::SMaxOp>(result, getZero());
  return importer.writeResult(result);
}

bool ptx::importMultiplication(BodyImporter &importer) {
  if (!hasIntegerType(importer))
    return importFloatArithmetic(importer);
  DataType type = importer.types.front();
  StringRef opcode = importer.instruction->opcode;
  StringRef part = importer.findModifier({"lo", "hi", "wide"});
  unsigned width = type.getWidth();
  if (type.count > 1 || part.empty() || opcode == "fma" ||
      (part == "wide" && width > 32) ||
      (opcode == "mul" && importer.instruction->modifiers.size() != 2))
    return false;
  if (!importer.expectOperands(opcode == "mul" ? 3 : 4))
    return true;
  Value lhs = importer.read(1, type);
  Value rhs = importer.read(2, type);
  Value product;
  if (part == "lo") {
    product = importer.create<LLVM::MulOp>(lhs, rhs);
  } else if (width == 64) {
    product = importer
                  .createIntrinsic(type.isSigned() ? "mulhi.ll" : "mulhi.ull",
                                   {lhs, rhs}, lhs.getType())
                  .front();
  } else {
    lhs = importer.createResize(lhs, 2 * width, type.isSigned());
    rhs = importer.createResize(rhs, 2 * width, type.isSigned());
    product = importer.create<LLVM::MulOp>(lhs, rhs);
    if (part == "hi")
      product = importer.createResize(
          importer.createShiftRight(product, importer.getConstant(32, width),
                                    /*isSigned=*/false),
          width);
  }
  if (opcode == "mul")
    return importer.writeResult(product);
  Value addend = importer.read(
      3, DataType::getBits(OpEmitter::getWidth(product.getType())));
  return writeSum(importer, product, addend, /*isSubtraction=*/false);
}

bool ptx::importDivision(BodyImporter &importer) {
  if (!hasIntegerType(importer))
    return importFloatArithmetic(importer);
  DataType type = importer.types.front();
  if (type.count > 1)
    return false;
  if (!importer.expectOperands(3))
    return true;
  bool isQuotient = importer.instruction->opcode == "div";
  Value dividend = importer.read(1, type);
  Value divisor = importer.read(2, type);
  Value isZero = importer.createCompare(ICmpPredicate::eq, divisor, 0);
  Value one = importer.getConstantLike(divisor, 1);
  Value safeDivisor = importer.createSelect(isZero, one, divisor);
  Value result;
  if (type.isSigned()) {
    // The minimum divided by -1 wraps around, to the minimum divided by 1.
    Value overflows = importer.createCompare(ICmpPredicate::eq, divisor, -1);
    if (getConstantBits(overflows) != 0) {
      Value isMinimum = importer.createCompare(ICmpPredicate::eq, dividend,
                                               llvm::minIntN(type.getWidth()));
      overflows = importer.create<LLVM::AndOp>(overflows, isMinimum);
    }
    safeDivisor = importer.createSelect(overflows, one, safeDivisor);
    result = isQuotient
                 ? Value(importer.create<LLVM::SDivOp>(dividend, safeDivisor))
                 : importer.create<LLVM::SRemOp>(dividend, safeDivisor);
  } else {
    result = isQuotient
                 ? Value(importer.create<LLVM::UDivOp>(dividend, safeDivisor))
                 : importer.create<LLVM::URemOp>(dividend, safeDivisor);
  }
  return importer.writeResult(importer.createSelect(
      isZero, importer.getConstantLike(result, -1), result));
}

bool ptx::importConversion(BodyImporter &importer) {
  auto isInteger = [](DataType type) {
    return (type.kind == DataType::Signed || type.kind == DataType::Unsigned) &&
           type.count == 1;
  };
  if (importer.types.size() != 2 || !llvm::all_of(importer.types, isInteger))
    return false;
  if (!importer.expectOperands(2))
    return true;
  DataType to = importer.types[0], from = importer.types[1];
  Value value = importer.read(1, from);
  if (importer.hasModifier("sat")) {
    // These are the numbers of bits of the largest values.
    unsigned toBits = to.getWidth() - to.isSigned();
    unsigned fromBits = from.getWidth() - from.isSigned();
    if (from.isSigned() && (!to.isSigned() || toBits < fromBits))
      value = importer.create<LLVM::SMaxOp>(
          value, importer.getConstantLike(
                     value, to.isSigned() ? llvm::minIntN(to.getWidth()) : 0));
    if (toBits < fromBits)
      value = createExtremum(
          importer, value,
          importer.getConstantLike(value, llvm::maxUIntN(toBits)),
          /*isMax=*/false, from.isSigned());
  }
  return importer.writeResult(
      importer.createResize(value, to.getWidth(), from.isSigned()),
      to.isSigned());
}

bool ptx::importMove(BodyImporter &importer) {
  if (importer.types.size() != 1)
    return false;
  if (!importer.expectOperands(2))
    return true;
  DataType type = importer.types.front();
  // Every object has the same address in its own space and as a generic one, so
  // `cvta` is a copy too.
  if (unsigned length = importer.getVectorLength(); length > 1) {
    SmallVector<Value> values;
    for (const Operand &source :
         importer.getElements(importer.getOperand(1), length))
      values.push_back(importer.read(source, type));
    for (auto [target, value] : llvm::zip_equal(
             importer.getElements(importer.getOperand(0), length), values))
      importer.write(target, value);
    return true;
  }

  SmallVector<Operand> targets = importer.getElements(importer.getOperand(0));
  SmallVector<Operand> sources = importer.getElements(importer.getOperand(1));
  for (size_t count : {targets.size(), sources.size()})
    if (count > 1 &&
        (!llvm::isPowerOf2_64(count) || type.getWidth() < 8 * count))
      return importer.reportError("cannot split " + Twine(type.getWidth()) +
                                  " bits into " + Twine(count) + " elements");
  Value value;
  if (sources.size() == 1) {
    value = importer.read(sources.front(), type);
  } else {
    DataType partType = DataType::getBits(type.getWidth() / sources.size());
    SmallVector<Value> parts;
    for (const Operand &source : sources)
      parts.push_back(source.kind == Operand::Sink
                          ? importer.getUndef(importer.getType(partType))
                          : importer.read(source, partType));
    value = importer.createConcat(parts);
  }
  if (targets.size() == 1)
    return importer.write(targets.front(), value);
  for (auto [target, part] :
       llvm::zip_equal(targets, importer.createSplit(value, targets.size())))
    importer.write(target, part);
  return true;
}
