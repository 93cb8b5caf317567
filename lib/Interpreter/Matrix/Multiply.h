//===- Multiply.h - The matrix multiply-accumulate collective -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The vendor-independent form of D = A * B + C, to which every matrix
// instruction is decoded. A is M by K, B is K by N, and C and D are M by N. The
// sum is accumulated as a double and rounded once, because the instruction sets
// specify neither the order nor the intermediate precision.

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_MULTIPLY_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_MULTIPLY_H

#include "../Decode/Decoder.h"
#include "Fragment.h"

namespace mlir::gpusafe::interpreter {

/// The structured sparsity of A, which then stores half of each row.
struct Sparsity {
  /// Two 2-bit indices for each group of a row. Each selects the quarter of the
  /// group at which the next stored elements belong.
  Fragment indices;
  /// The number of columns in a group: 2, 4 or 8.
  unsigned groupSize = 4;
};

struct MultiplyOptions {
  /// The product of two elements. `Xor` applies to single bits.
  enum Product : uint8_t { Multiply, Xor };

  Product product = Multiply;
  bool negatesProduct = false;
  /// Whether the result is clamped to the finite range of its format.
  bool saturates = false;
  /// The rounding of each fused multiply-add of f64 elements.
  llvm::RoundingMode rounding = llvm::RoundingMode::NearestTiesToEven;
};

struct MatrixMultiply {
  Fragment a, b, c;
  /// The format and the layout of D default to those of C.
  std::optional<ElementFormat> resultFormat = {};
  std::optional<FragmentLayout> resultLayout = {};
  std::optional<Sparsity> sparsity = {};
  MultiplyOptions options = {};
};

/// Emits `multiply` as a collective of the whole subgroup. Returns one register
/// for each element of a lane's fragment of D. Reports fragments whose
/// registers or shapes do not agree as unsupported.
Regs emitMatrixMultiply(Decoder &decoder, MatrixMultiply multiply);

/// The behaviour of a collective for the `threads` of one complete subgroup or
/// warpgroup.
using GroupAction = std::function<void(Machine &, ThreadRange threads)>;

/// Emits a collective that requires all threads of `scope`. An incomplete group
/// is reported and skipped. `subgroupSize` is the size that the instruction
/// requires, or 0 for any.
void emitMatrixCollective(Decoder &decoder, Scope scope, unsigned subgroupSize,
                          GroupAction action);

/// Reports the first of `threads` whose `reg` differs from that of the first
/// thread, or is tainted. Returns whether there is none.
bool checkUniformOperand(Machine &machine, ThreadRange threads, Reg reg,
                         const char *operandName);

/// Returns whether the registers of `fragment` hold exactly its elements.
/// Otherwise reports the operand `operandName` as unsupported.
bool verifyFragment(Decoder &decoder, const Fragment &fragment,
                    StringRef operandName);
/// Returns a fragment with a new register for each element.
Fragment createResultFragment(Decoder &decoder, ElementFormat format,
                              const FragmentLayout &layout);

/// Adds `a * b` to `accumulator`. If `indices` is given, `a` is sparse, with
/// groups of `groupSize` columns. `isDouble` indicates f64 elements.
void multiplyAccumulate(const DenseMatrix &a, const DenseMatrix &b,
                        DenseMatrix &accumulator,
                        const MultiplyOptions &options, bool isDouble,
                        const DenseMatrix *indices = nullptr,
                        unsigned groupSize = 0);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_MULTIPLY_H
