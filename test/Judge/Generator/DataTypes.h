//===- DataTypes.h - Types and boundary values of data --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_DATATYPES_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_DATATYPES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/APFloat.h"

#include <random>

namespace mlir::gpusafe::judge {

/// An integer or float type, or a one-dimensional vector of one.
struct DataType {
  enum Kind { Integer, IEEEFloat, BFloat };

  static constexpr DataType getInteger(unsigned bitWidth) {
    return {Integer, bitWidth};
  }
  bool operator==(const DataType &) const = default;
  bool isFloat() const { return kind != Integer; }
  bool isVector() const { return numElements > 1; }
  DataType getElementType() const { return {kind, bitWidth}; }
  /// Returns the type with the shape of this one, and `element`'s elements.
  DataType withElement(DataType element) const {
    return {element.kind, element.bitWidth, numElements};
  }
  /// Returns the type with the shape of this one, and integers of `width` bits.
  DataType withInteger(unsigned width) const {
    return {Integer, width, numElements};
  }
  unsigned getTotalBitWidth() const { return bitWidth * numElements; }
  /// Returns the least power of two, from 8 on, that holds an element.
  unsigned getContainerBitWidth() const {
    return std::max(8u, llvm::bit_ceil(bitWidth));
  }
  const llvm::fltSemantics &getSemantics() const;
  /// Returns MLIR's spelling, such as "vector<3xbf16>".
  std::string getName() const;

  Kind kind;
  /// The width of one element.
  unsigned bitWidth;
  unsigned numElements = 1;
};

constexpr DataType floatTypes[] = {{DataType::IEEEFloat, 16},
                                   {DataType::BFloat, 16},
                                   {DataType::IEEEFloat, 32},
                                   {DataType::IEEEFloat, 64}};

/// Returns the bits of a random element of `type`. Most are at or next to a
/// boundary of some integer or float type, or a tie of some rounding.
APInt generateBoundaryBits(DataType type, std::mt19937_64 &random);

/// The buffer `operands` holds one table of this many boundary values for each
/// float type, and for each of i8, i16, i32, i64 and i128.
constexpr unsigned numOperandsPerTable = 256;
/// Returns the byte offset of the table for the elements of `type`.
unsigned getOperandTableOffset(DataType type);
std::vector<uint8_t> generateOperandTables(std::mt19937_64 &random);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_DATATYPES_H
