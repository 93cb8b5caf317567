//===- BitOperations.cpp - Imports logic, shifts and bit fields -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// These instructions become plain integer ops, so that the checker sees which
// bits of a thread ID they use. For example, `bfe.u32 d, a, 5, 2` becomes
//
//   d = (a >> 5) & 3

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

/// Returns whether the current instruction has one type, which is a predicate
/// or an integer of at most 64 bits.
static bool hasBitType(const BodyImporter &importer) {
  if (importer.types.size() != 1)
    return false;
  DataType type = importer.types.front();
  return !type.isFloat() && type.count == 1 && type.elementWidth <= 64;
}

/// Returns the function of `inputs` whose truth table is `table`. The first
/// input selects the most significant bit of the row index.
static Value createTruthTable(OpEmitter &emitter, ArrayRef<Value> inputs,
                              unsigned table) {
  unsigned numRows = 1 << inputs.size(), allRows = (1 << numRows) - 1;
  if (table == 0 || table == allRows)
    return emitter.getConstant(32, table ? -1 : 0);
  // The Reed-Muller expansion is f = f0 ^ (x & (f0 ^ f1)).
  unsigned low = table & ((1 << numRows / 2) - 1), high = table >> numRows / 2;
  Value base = createTruthTable(emitter, inputs.drop_front(), low);
  if (low == high)
    return base;
  Value difference = createTruthTable(emitter, inputs.drop_front(), low ^ high);
  Value term = getConstantBits(difference) == UINT32_MAX
                   ? inputs.front()
                   : emitter.create<LLVM::AndOp>(inputs.front(), difference);
  return low ? emitter.create<LLVM::XOrOp>(base, term) : term;
}

static bool importThreeInputLogic(BodyImporter &importer) {
  StringRef combination = importer.findModifier({"and", "or"});
  if (!importer.expectOperands(combination.empty() ? 5 : 6))
    return true;
  SmallVector<Value> inputs;
  for (unsigned i : {1, 2, 3})
    inputs.push_back(importer.read(i, wordType));
  std::optional<uint64_t> table = getConstantBits(importer.read(4, wordType));
  if (!table)
    return importer.reportError("expected a constant as the lookup table");
  Value result = createTruthTable(importer, inputs, *table & 0xff);
  if (combination.empty())
    return importer.writeResult(result);
  Value isNonzero = importer.createCompare(LLVM::ICmpPredicate::ne, result, 0);
  Value other = importer.read(5, predicateType);
  Value flag = combination == "and"
                   ? Value(importer.create<LLVM::AndOp>(isNonzero, other))
                   : importer.create<LLVM::OrOp>(isNonzero, other);
  return importer.writePair({result, flag});
}

bool ptx::importLogic(BodyImporter &importer) {
  if (!hasBitType(importer))
    return false;
  DataType type = importer.types.front();
  StringRef opcode = importer.instruction->opcode;
  if (opcode == "lop3")
    return importThreeInputLogic(importer);
  if (!importer.expectOperands(opcode.ends_with("not") ? 2 : 3))
    return true;
  Value lhs = importer.read(1, type);
  if (opcode == "not")
    return importer.writeResult(importer.createNot(lhs));
  if (opcode == "cnot")
    return importer.writeResult(importer.createResize(
        importer.createCompare(LLVM::ICmpPredicate::eq, lhs, 0),
        type.getWidth()));
  if (opcode == "shl")
    return importer.writeResult(
        importer.createShiftLeft(lhs, importer.read(2, wordType)));
  if (opcode == "shr")
    return importer.writeResult(importer.createShiftRight(
        lhs, importer.read(2, wordType), type.isSigned()));
  Value rhs = importer.read(2, type);
  if (opcode == "and")
    return importer.writeResult(importer.create<LLVM::AndOp>(lhs, rhs));
  if (opcode == "or")
    return importer.writeResult(importer.create<LLVM::OrOp>(lhs, rhs));
  return importer.writeResult(importer.create<LLVM::XOrOp>(lhs, rhs));
}

/// Reads the position or the length of a bit field, which has 8 bits.
static Value readFieldBound(BodyImporter &importer, unsigned index) {
  Value bound = importer.read(index, wordType);
  if (std::optional<uint64_t> bits = getConstantBits(bound))
    return importer.getConstant(32, *bits & 0xff);
  return importer.create<LLVM::AndOp>(bound, importer.getConstant(32, 0xff));
}

/// Returns `width` bits, of which the low `length` are set.
static Value createLowMask(OpEmitter &emitter, unsigned width, Value length) {
  if (std::optional<uint64_t> bits = getConstantBits(length))
    return emitter.getConstant(
        width, llvm::maskTrailingOnes<uint64_t>(std::min<uint64_t>(*bits, 64)));
  return emitter.createNot(
      emitter.createShiftLeft(emitter.getConstant(width, -1), length));
}

bool ptx::importBitField(BodyImporter &importer) {
  if (!hasBitType(importer))
    return false;
  DataType type = importer.types.front();
  bool isInsertion = importer.instruction->opcode == "bfi";
  if (!importer.expectOperands(4 + isInsertion))
    return true;
  Value source = importer.read(1, type);
  Value start = readFieldBound(importer, 2 + isInsertion);
  Value length = readFieldBound(importer, 3 + isInsertion);
  Value mask = createLowMask(importer, type.getWidth(), length);
  if (isInsertion) {
    Value field = importer.createShiftLeft(
        importer.create<LLVM::AndOp>(source, mask), start);
    Value keptBits = importer.createNot(importer.createShiftLeft(mask, start));
    Value rest = importer.create<LLVM::AndOp>(importer.read(2, type), keptBits);
    return importer.writeResult(importer.create<LLVM::OrOp>(field, rest));
  }
  Value field = importer.create<LLVM::AndOp>(
      importer.createShiftRight(source, start, type.isSigned()), mask);
  if (!type.isSigned())
    return importer.writeResult(field);
  // With the field's top bit `sign`, (field ^ sign) - sign extends it.
  Value sign = importer.create<LLVM::XOrOp>(
      mask, importer.createShiftRight(mask, importer.getConstant(32, 1),
                                      /*isSigned=*/false));
  return importer.writeResult(importer.create<LLVM::SubOp>(
      importer.create<LLVM::XOrOp>(field, sign), sign));
}

bool ptx::importBitCount(BodyImporter &importer) {
  if (!hasBitType(importer))
    return false;
  if (!importer.expectOperands(2))
    return true;
  DataType type = importer.types.front();
  StringRef opcode = importer.instruction->opcode;
  Value value = importer.read(1, type);
  if (opcode == "brev")
    return importer.writeResult(importer.create<LLVM::BitReverseOp>(value));
  if (opcode == "popc")
    return importer.writeResult(
        importer.createResize(importer.create<LLVM::CtPopOp>(value), 32));
  Value lastBit = importer.getConstant(32, type.getWidth() - 1);
  if (opcode == "bfind" && type.isSigned())
    value = importer.create<LLVM::XOrOp>(
        value, importer.createShiftRight(value, lastBit, /*isSigned=*/true));
  Value numZeros = importer.createResize(
      importer.create<LLVM::CountLeadingZerosOp>(value.getType(), value,
                                                 /*is_zero_poison=*/false),
      32);
  if (opcode == "clz")
    return importer.writeResult(numZeros);
  if (!importer.hasModifier("shiftamt"))
    return importer.writeResult(
        importer.create<LLVM::SubOp>(lastBit, numZeros));
  Value isZero = importer.createCompare(LLVM::ICmpPredicate::eq, value, 0);
  return importer.writeResult(
      importer.createSelect(isZero, importer.getConstant(32, -1), numZeros));
}
