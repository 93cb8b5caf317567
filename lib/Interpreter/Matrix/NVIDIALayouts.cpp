//===- NVIDIALayouts.cpp - Fragment layouts of NVIDIA's instructions ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Nearly all layouts are built from one tile of 8 rows. The four lanes of a
// quad hold a row, and each lane holds a run of consecutive elements:
//
//   row 0:  lane 0   lane 1   lane 2   lane 3
//   row 1:  lane 4   lane 5   lane 6   lane 7
//   ...
//
// A run of A or B fills a register, and a run of C has two elements. B uses the
// transposed tile. A lane's next run is in the tile below, or otherwise in the
// first tile of the next column of tiles.

#include "NVIDIALayouts.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the position of `element` in a matrix that is `numTileRows` tiles
/// high, with runs of `runLength` elements.
static MatrixPosition getTiledPosition(unsigned lane, unsigned element,
                                       unsigned runLength,
                                       unsigned numTileRows) {
  unsigned tile = element / runLength;
  return {tile % numTileRows * 8 + lane / 4,
          (tile / numTileRows * 4 + lane % 4) * runLength +
              element % runLength};
}

static MatrixPosition transposePosition(MatrixPosition position) {
  return {position.column, position.row, position.block};
}

static unsigned getRunLength(MatrixOperand operand, ElementFormat format) {
  return operand == MatrixOperand::C ? 2 : std::max(1, 32 / format.bits);
}

static unsigned getNumMatrixElements(MatrixShape shape, MatrixOperand operand) {
  return operand == MatrixOperand::A   ? shape.m * shape.k
         : operand == MatrixOperand::B ? shape.k * shape.n
                                       : shape.m * shape.n;
}

static unsigned getNumWarps(MatrixShape shape) {
  return llvm::divideCeil(shape.m, 16);
}

FragmentLayout interpreter::getMmaLayout(MatrixShape shape,
                                         MatrixOperand operand,
                                         ElementFormat format) {
  unsigned numLanes = getNumWarps(shape) * lanesPerWarp;
  unsigned runLength = getRunLength(operand, format);
  return {numLanes, getNumMatrixElements(shape, operand) / numLanes,
          [&](unsigned lane, unsigned element) {
            if (operand == MatrixOperand::B)
              return transposePosition(
                  getTiledPosition(lane, element, runLength, 1));
            MatrixPosition position = getTiledPosition(
                lane % lanesPerWarp, element, runLength, shape.m == 8 ? 1 : 2);
            position.row += lane / lanesPerWarp * 16;
            return position;
          }};
}

FragmentLayout interpreter::getQuadPairLayout(MatrixOperand operand,
                                              ElementFormat format,
                                              bool isColumnMajor) {
  auto getPosition = [&](unsigned lane, unsigned element) -> MatrixPosition {
    unsigned block = lane / 4 % 4, half = lane / 16 * 4;
    if (operand == MatrixOperand::C && format.bits == 32)
      return {half + (lane & 1) + (element & 2), (element & 5) + (lane & 2),
              block};
    // The lane holds a line of four elements along K, or along M or N.
    MatrixPosition alongK = {half + lane % 4, element, block};
    MatrixPosition acrossK = {half + element, lane % 4, block};
    if (operand == MatrixOperand::B)
      return transposePosition(isColumnMajor ? alongK : acrossK);
    return operand == MatrixOperand::A && isColumnMajor ? acrossK : alongK;
  };
  return {lanesPerWarp, operand == MatrixOperand::C ? 8U : 4U, getPosition};
}

FragmentLayout interpreter::getWmmaLayout(MatrixShape shape,
                                          MatrixOperand operand,
                                          ElementFormat format) {
  // The hardware computes m8n32k16 as the transpose of m32n8k16.
  bool isSwapped = shape.m < shape.n;
  bool isTransposed =
      operand == MatrixOperand::C ? isSwapped : operand == MatrixOperand::B;
  unsigned numRows = isTransposed ? shape.n : shape.m;
  // The second multiplicand consists of groups of 8 rows, and the others of
  // groups of up to 16. Each group is the operand of one `mma`.
  bool isSecond = operand == (isSwapped ? MatrixOperand::A : MatrixOperand::B);
  unsigned groupRows = isSecond ? 8 : std::min(numRows, 16U);
  unsigned numDistinct = getNumMatrixElements(shape, operand) / lanesPerWarp;
  unsigned groupSize = numDistinct / (numRows / groupRows);
  // An f16 multiplicand always has 16 elements, so it repeats them.
  bool isHalf = operand != MatrixOperand::C &&
                format == ElementFormat::getFloat(APFloat::IEEEhalf());
  return {lanesPerWarp, isHalf ? 16 : numDistinct,
          [&](unsigned lane, unsigned element) {
            element %= numDistinct;
            MatrixPosition position =
                getTiledPosition(lane, element % groupSize,
                                 getRunLength(operand, format), groupRows / 8);
            position.row += element / groupSize * groupRows;
            return isTransposed ? transposePosition(position) : position;
          }};
}

FragmentLayout interpreter::getTileLayout(unsigned numTiles,
                                          bool isTransposed) {
  return {lanesPerWarp, 2 * numTiles, [&](unsigned lane, unsigned element) {
            MatrixPosition position = getTiledPosition(lane, element % 2, 2, 1);
            if (isTransposed)
              position = transposePosition(position);
            position.row += element / 2 * 8;
            return position;
          }};
}

static unsigned getSparseGroupSize(ElementFormat format) {
  return format.bits == 32 ? 2 : format.bits == 4 ? 8 : 4;
}

unsigned interpreter::getNumMetadataLanes(MatrixShape shape,
                                          ElementFormat format) {
  // A quad describes two rows, and a register describes eight groups.
  return shape.k / getSparseGroupSize(format) * 2 / 8;
}

Sparsity interpreter::getMmaSparsity(MatrixShape shape, ElementFormat format,
                                     Reg metadata, unsigned selector) {
  unsigned numSuppliers = getNumMetadataLanes(shape, format);
  auto getPosition = [&](unsigned lane,
                         unsigned element) -> std::optional<MatrixPosition> {
    if (lane % 4 / numSuppliers != selector)
      return std::nullopt;
    unsigned supplier = lane % numSuppliers;
    unsigned row = lane / lanesPerWarp * 16 + lane % lanesPerWarp / 4;
    if (format.bits >= 16)
      return MatrixPosition{row + element / 8 * 8, supplier * 8 + element % 8};
    return MatrixPosition{row + supplier % 2 * 8, supplier / 2 * 16 + element};
  };
  FragmentLayout layout(getNumWarps(shape) * lanesPerWarp, 16, getPosition);
  return {{{metadata}, ElementFormat::getInteger(2, false), layout},
          getSparseGroupSize(format)};
}
