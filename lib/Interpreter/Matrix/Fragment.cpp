//===- Fragment.cpp - Matrices in the registers of a subgroup -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Converts between fragments and dense matrices of doubles.

#include "Fragment.h"
#include "../Machine/Primitives.h"

#include <cmath>
#include <map>
#include <mutex>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

ElementFormat ElementFormat::getFloat(const llvm::fltSemantics &semantics) {
  APFloat::Semantics name = APFloat::SemanticsToEnum(semantics);
  unsigned bits =
      name == APFloat::S_FloatTF32 ? 32 : APFloat::getSizeInBits(semantics);
  return {Float, uint8_t(bits), name};
}

ScalarType ElementFormat::getScalarType() const {
  if (kind != Float)
    return ScalarType::getInteger(bits);
  return bits == 32 ? f32
                    : ScalarType::getFloat(APFloat::EnumToSemantics(semantics));
}

FragmentLayout::FragmentLayout(unsigned numLanes, unsigned numElements,
                               Mapping mapping)
    : numLanes(numLanes), numElements(numElements) {
  std::vector<std::optional<MatrixPosition>> positions;
  positions.reserve(size_t(numLanes) * numElements);
  for (unsigned element = 0; element < numElements; ++element) {
    for (unsigned lane = 0; lane < numLanes; ++lane) {
      const auto &position = positions.emplace_back(mapping(lane, element));
      if (!position)
        continue;
      numBlocks = std::max(numBlocks, position->block + 1);
      numRows = std::max(numRows, position->row + 1);
      numColumns = std::max(numColumns, position->column + 1);
    }
  }
  auto table = std::make_shared<std::vector<uint32_t>>();
  table->reserve(positions.size());
  for (const std::optional<MatrixPosition> &position : positions)
    table->push_back(position ? (position->block * numRows + position->row) *
                                        numColumns +
                                    position->column
                              : ignored);
  indices = std::move(table);
}

void DenseMatrix::resize(unsigned blocks, unsigned rows, unsigned columns) {
  numBlocks = blocks;
  numRows = rows;
  numColumns = columns;
  values.assign(size_t(blocks) * rows * columns, 0);
  taints.clear();
}

void DenseMatrix::addTaint(size_t index, Taint taint) {
  taints.resize(values.size());
  taints[index] = std::max(taints[index], taint);
}

/// Returns the value of each bit pattern of `format`.
static const double *getElementValues(ElementFormat format) {
  static std::mutex mutex;
  static std::map<std::array<unsigned, 3>, std::vector<double>> tables;
  std::scoped_lock lock(mutex);
  std::vector<double> &table =
      tables[{format.kind, format.bits, unsigned(format.semantics)}];
  if (!table.empty())
    return table.data();
  ScalarType type = format.getScalarType();
  for (uint64_t bits = 0; bits <= type.getMask(); ++bits) {
    if (format.kind == ElementFormat::Float)
      table.push_back(toDouble(type, bits));
    else if (format.kind == ElementFormat::Signed)
      table.push_back(llvm::SignExtend64(bits, format.bits));
    else
      table.push_back(bits);
  }
  return table.data();
}

ElementReader::ElementReader(ElementFormat format)
    : format(format), mask(llvm::maskTrailingOnes<uint64_t>(format.bits)) {
  if (format.bits <= 16)
    table = getElementValues(format);
  else if (format.semantics == APFloat::S_FloatTF32)
    mask &= ~llvm::maskTrailingOnes<uint64_t>(13);
}

double ElementReader::readWideElement(uint64_t bits) const {
  bits &= mask;
  if (format.kind == ElementFormat::Float)
    return format.bits == 32 ? std::bit_cast<float>(uint32_t(bits))
                             : std::bit_cast<double>(bits);
  return format.kind == ElementFormat::Signed
             ? double(llvm::SignExtend64(bits, format.bits))
             : double(bits);
}

void interpreter::readFragment(Machine &machine, ThreadIndex firstThread,
                               const Fragment &fragment, DenseMatrix &matrix) {
  const FragmentLayout &layout = fragment.layout;
  matrix.resize(layout.numBlocks, layout.numRows, layout.numColumns);
  ElementReader readElement(fragment.format);
  double *values = matrix.values.data();
  forEachFragmentElement(machine, firstThread, fragment,
                         [&](uint32_t index, TaggedValue element) {
                           values[index] = readElement(element.bits);
                           if (element.taint)
                             matrix.addTaint(index, element.taint);
                         });
}

/// Returns the bits of `value` as an element of `type`.
static uint64_t encodeElement(ScalarType type, double value) {
  if (type.kind != ScalarType::Float)
    return uint64_t(int64_t(value)) & type.getMask();
  return type.bits == 32 ? std::bit_cast<uint32_t>(float(value))
                         : fromDouble(type, value);
}

void interpreter::writeFragment(Machine &machine, ThreadIndex firstThread,
                                const Fragment &fragment,
                                const DenseMatrix &matrix, bool saturates) {
  ScalarType type = fragment.format.getScalarType();
  bool isFloat = type.kind == ScalarType::Float;
  double largest = 0, smallest = 0;
  if (saturates) {
    largest = isFloat
                  ? APFloat::getLargest(type.getSemantics()).convertToDouble()
                  : double(llvm::maxIntN(type.bits));
    smallest = isFloat ? -largest : double(llvm::minIntN(type.bits));
  }
  const double *values = matrix.values.data();
  const Taint *taints = matrix.taints.empty() ? nullptr : matrix.taints.data();
  for (auto [element, reg] : llvm::enumerate(fragment.registers)) {
    TaggedValue *lanes = machine[reg] + firstThread;
    const uint32_t *indices = fragment.layout.getIndices(element);
    for (unsigned lane = 0; lane < fragment.layout.numLanes; ++lane) {
      uint32_t index = indices[lane];
      if (index == FragmentLayout::ignored) {
        lanes[lane] = {};
        continue;
      }
      double value = values[index];
      if (saturates)
        value = std::isnan(value) ? 0 : std::clamp(value, smallest, largest);
      lanes[lane] = {encodeElement(type, value), taints ? taints[index] : 0};
    }
  }
}
