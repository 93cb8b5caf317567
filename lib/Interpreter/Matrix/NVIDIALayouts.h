//===- NVIDIALayouts.h - Fragment layouts of NVIDIA's instructions --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIALAYOUTS_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIALAYOUTS_H

#include "Multiply.h"

namespace mlir::gpusafe::interpreter {

constexpr unsigned lanesPerWarp = 32, lanesPerWarpgroup = 128;

struct MatrixShape {
  bool operator==(const MatrixShape &) const = default;

  unsigned m = 0, n = 0, k = 0;
};

/// `C` also represents the result D.
enum class MatrixOperand : uint8_t { A, B, C };

/// Returns the layout of `operand` of `mma` or `wgmma`, in which each warp has
/// up to 16 rows. For a sparse A, `shape.k` counts only the stored elements.
FragmentLayout getMmaLayout(MatrixShape shape, MatrixOperand operand,
                            ElementFormat format);
/// Returns the layout of `mma.m8n8k4` with f16 elements, which computes four
/// independent products.
FragmentLayout getQuadPairLayout(MatrixOperand operand, ElementFormat format,
                                 bool isColumnMajor);
FragmentLayout getWmmaLayout(MatrixShape shape, MatrixOperand operand,
                             ElementFormat format);
/// Returns the layout of `numTiles` 8x8 matrices of 16-bit elements, as
/// consecutive rows of one matrix.
FragmentLayout getTileLayout(unsigned numTiles, bool isTransposed);

/// Returns the number of lanes, among each four, that supply the metadata of a
/// sparse A with elements of `format`.
unsigned getNumMetadataLanes(MatrixShape shape, ElementFormat format);
/// Returns the sparsity that the lanes of `selector` supply in `metadata`.
Sparsity getMmaSparsity(MatrixShape shape, ElementFormat format, Reg metadata,
                        unsigned selector);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIALAYOUTS_H
