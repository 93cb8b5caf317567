//===- Transfer.h - Collective loads and stores of matrices ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Moves the bits of a matrix between memory and the fragments of a subgroup. A
// line is a row of a row-major matrix, or a column of a column-major one. The
// lines are either equidistant, or each has an address of its own:
//
//   wmma.load.a.row {...}, [p], 24;   // row i is at p + 24 * i elements
//   ldmatrix.x1 {r}, [p];             // row i is at the p of lane i

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_TRANSFER_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_TRANSFER_H

#include "Multiply.h"

namespace mlir::gpusafe::interpreter {

struct MatrixTransfer {
  /// The destination of a load, or the source of a store.
  Fragment fragment;
  Reg address;
  /// The signed distance between lines, in units of `strideUnitBits`. Without
  /// it, each line has the `address` of one lane, in workgroup memory.
  std::optional<Reg> stride = {};
  unsigned strideUnitBits = 0;
  bool isColumnMajor = false;
  /// The alignment of each line in bytes.
  unsigned alignment = 1;
};

void emitMatrixLoad(Decoder &decoder, MatrixTransfer transfer);
void emitMatrixStore(Decoder &decoder, MatrixTransfer transfer);
/// Emits a copy of the matrix in `source` to `destination`, which has another
/// layout.
void emitMatrixCopy(Decoder &decoder, Fragment source, Fragment destination);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_TRANSFER_H
