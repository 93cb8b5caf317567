//===- DataTypes.cpp - Types and boundary values of data ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DataTypes.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

const llvm::fltSemantics &DataType::getSemantics() const {
  assert(isFloat() && "an integer has no float semantics");
  if (kind == BFloat)
    return APFloat::BFloat();
  if (bitWidth == 16)
    return APFloat::IEEEhalf();
  return bitWidth == 32 ? APFloat::IEEEsingle() : APFloat::IEEEdouble();
}

std::string DataType::getName() const {
  const char *prefix = kind == Integer ? "i" : kind == BFloat ? "bf" : "f";
  std::string element = prefix + std::to_string(bitWidth);
  if (!isVector())
    return element;
  return "vector<" + std::to_string(numElements) + "x" + element + ">";
}

static unsigned pickNumber(std::mt19937_64 &random,
                           std::initializer_list<unsigned> options) {
  return options.begin()[random() % options.size()];
}

/// Returns an exponent below `limit`, which is often next to a type's width.
static unsigned generateExponent(unsigned limit, std::mt19937_64 &random) {
  unsigned exponent = pickNumber(random, {7, 8, 15, 16, 23, 24, 31, 32, 63, 64,
                                          limit - 1, limit, limit, limit});
  return exponent < limit ? exponent : random() % limit;
}

static APInt generateIntegerBits(unsigned bitWidth, std::mt19937_64 &random) {
  constexpr unsigned maxBitWidth = 128;
  APInt bits(maxBitWidth, 0);
  switch (random() % 10) {
  case 0:
    bits = random() % 3;
    break;
  case 1:
    // Shift amounts are on either side of the width.
    return APInt(maxBitWidth, random() % (bitWidth + bitWidth / 4 + 2))
        .trunc(bitWidth);
  case 2:
  case 3:
    bits = APInt(maxBitWidth, {random(), random()}).trunc(bitWidth).zext(128);
    if (random() % 2)
      bits.lshrInPlace(random() % bitWidth);
    break;
  case 4:
    for (unsigned offset = 0; offset < bitWidth; offset += 8)
      bits.insertBits(pickNumber(random, {0, 0, 1, 0x7f, 0x80, 0xff, 0xff}),
                      offset, 8);
    return bits.trunc(bitWidth);
  case 5: {
    // A conversion to a float of `precision` bits is at or next to a tie.
    unsigned highBit = random() % bitWidth;
    unsigned precision = pickNumber(random, {8, 11, 24, 53});
    bits.setBit(highBit);
    if (highBit >= precision)
      bits.setBit(highBit - precision);
    bits += random() % 2;
    break;
  }
  default:
    bits.setBit(generateExponent(bitWidth, random));
    bits += pickNumber(random, {0, 0, 1, 1, 2});
    --bits;
  }
  if (random() % 3 == 0)
    bits.negate();
  return bits.trunc(bitWidth);
}

static APInt generateFloatBits(DataType type, std::mt19937_64 &random) {
  unsigned fractionWidth = APFloat::semanticsPrecision(type.getSemantics()) - 1;
  unsigned maxField = (1u << (type.bitWidth - 1 - fractionWidth)) - 1;
  unsigned bias = maxField / 2;
  unsigned field = 0;
  switch (random() % 10) {
  case 0:
  case 1:
    field = pickNumber(random, {0, 0, 0, 1, maxField - 1, maxField, maxField});
    break;
  case 2:
    field = random() % maxField;
    break;
  case 3:
    field = bias + generateExponent(std::min(bias + 1, 129u), random);
    break;
  case 4: {
    // These are the least exponents of the narrower float types.
    unsigned exponent = pickNumber(random, {14, 24, 25, 126, 133, 149, 150});
    field = bias - std::min(bias, exponent);
    break;
  }
  case 5:
    field = bias;
    break;
  default:
    field = bias - 2 + random() % 10;
  }

  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(fractionWidth);
  uint64_t fraction = 0;
  switch (random() % 8) {
  case 0:
    fraction = random() % 2 ? mask : 1;
    break;
  case 1:
    fraction = random() % 8 << (fractionWidth - 3);
    break;
  case 2:
    // A conversion to a narrower float is at or next to a tie.
    fraction = (mask + 1) >> pickNumber(random, {1, 8, 11, 24});
    fraction += random() % 2;
    break;
  case 3:
  case 4:
    fraction = random();
    break;
  default:
    break;
  }
  APInt bits(type.bitWidth,
             uint64_t(field) << fractionWidth | (fraction & mask));
  bits.setBitVal(type.bitWidth - 1, random() % 5 < 2);
  return bits;
}

APInt judge::generateBoundaryBits(DataType type, std::mt19937_64 &random) {
  return type.isFloat() ? generateFloatBits(type, random)
                        : generateIntegerBits(type.bitWidth, random);
}

/// The element type of each table, in the order of the tables.
static constexpr DataType tableTypes[] = {DataType::getInteger(8),
                                          DataType::getInteger(16),
                                          DataType::getInteger(32),
                                          DataType::getInteger(64),
                                          DataType::getInteger(128),
                                          floatTypes[0],
                                          floatTypes[1],
                                          floatTypes[2],
                                          floatTypes[3]};

unsigned judge::getOperandTableOffset(DataType type) {
  unsigned offset = 0;
  for (DataType tableType : tableTypes) {
    if (tableType == type.getElementType())
      return offset;
    offset += numOperandsPerTable * tableType.bitWidth / 8;
  }
  llvm_unreachable("no table has this element type");
}

std::vector<uint8_t> judge::generateOperandTables(std::mt19937_64 &random) {
  std::vector<uint8_t> bytes;
  for (DataType type : tableTypes) {
    for (unsigned index = 0; index < numOperandsPerTable; ++index) {
      APInt bits = generateBoundaryBits(type, random);
      const auto *first = reinterpret_cast<const uint8_t *>(bits.getRawData());
      bytes.insert(bytes.end(), first, first + type.bitWidth / 8);
    }
  }
  return bytes;
}
