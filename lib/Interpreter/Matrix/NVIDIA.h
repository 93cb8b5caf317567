//===- NVIDIA.h - NVIDIA's matrix instructions ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The semantics that the ops, the intrinsics and the PTX instructions share.
// Each function reports an invalid form as unsupported, and then returns no
// registers. Operands and results may have any scalar types: only their
// concatenated bits matter.

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIA_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIA_H

#include "NVIDIALayouts.h"

namespace mlir::gpusafe::interpreter {

/// The modifiers of a matrix instruction.
struct MatrixForm {
  MatrixShape shape;
  /// The PTX names of the element types, such as "f16".
  StringRef aType = {}, bType = {}, cType = {}, dType = {};
  /// Only `mma.m8n8k4` with f16 elements has layouts that depend on these.
  bool isAColumnMajor = false, isBColumnMajor = true;
  bool isSparse = false, hasOrderedMetadata = false;
  MultiplyOptions options = {};
};

/// The operands of a sparse multiplication that describe A.
struct SparseOperands {
  Reg metadata, selector;
};

// WarpInstructions.cpp
/// Records that the current op requires subgroups of 32 lanes.
void requireWarpSize(Decoder &decoder);
/// Returns the format that PTX calls `name`.
std::optional<ElementFormat> parseElementFormat(StringRef name);
/// Reports that `feature` of the current op is unsupported.
void reportUnsupportedMatrix(Decoder &decoder, const Twine &feature);
/// Reports that the shape and the types of `form` do not occur together.
void reportUnsupportedForm(Decoder &decoder, const MatrixForm &form);

/// The element formats of a multiplication.
struct MatrixFormats {
  ElementFormat a, b, c, d;
};
/// Returns the formats of `form`, if NVIDIA combines them in any instruction.
std::optional<MatrixFormats> getMatrixFormats(Decoder &decoder,
                                              const MatrixForm &form);
/// Emits a check of the metadata in `operands`, and returns its description.
std::optional<Sparsity> emitSparsity(Decoder &decoder, const MatrixForm &form,
                                     ElementFormat format,
                                     SparseOperands operands);
/// Returns `regs` as scalars of `types`, which must have as many bits.
Regs emitResultCast(Decoder &decoder, ArrayRef<Reg> regs,
                    ArrayRef<ScalarType> types);
/// Binds the results of the current op to the bits of `regs`. Returns true.
bool bindResultBits(Decoder &decoder, ArrayRef<Reg> regs);

/// `operands` are the scalars of A, B and C.
Regs emitMma(Decoder &decoder, const MatrixForm &form, ArrayRef<Reg> operands,
             std::optional<SparseOperands> sparseOperands = {});
Regs emitWmmaMultiply(Decoder &decoder, const MatrixForm &form,
                      ArrayRef<Reg> operands);

struct WmmaAccess {
  MatrixShape shape;
  MatrixOperand operand;
  StringRef type;
  bool isColumnMajor;
  Reg address;
  /// The distance between lines in elements. The default is their length.
  std::optional<Reg> stride;
};
Regs emitWmmaLoad(Decoder &decoder, const WmmaAccess &access);
void emitWmmaStore(Decoder &decoder, const WmmaAccess &access,
                   ArrayRef<Reg> values);

Regs emitLdMatrix(Decoder &decoder, Reg address, unsigned numTiles,
                  bool isTransposed);
void emitStMatrix(Decoder &decoder, Reg address, ArrayRef<Reg> tiles,
                  bool isTransposed);
Reg emitMovMatrix(Decoder &decoder, Reg tile);

// Wgmma.cpp
/// A multiplicand of `wgmma` in workgroup memory.
struct SharedTile {
  Reg descriptor;
  /// Whether consecutive elements are along M or N, and not along K.
  bool isTransposed = false;
  /// The position of the tile in the matrix that `descriptor` describes.
  unsigned firstRow = 0, firstK = 0;
};

struct Wgmma {
  MatrixForm form;
  /// A is in `aRegisters` if it has no tile.
  std::optional<SharedTile> aTile;
  Regs aRegisters;
  SharedTile bTile;
  /// The predicate `scale-d`. If it is the constant false, `accumulator` may be
  /// empty.
  Reg accumulates;
  Regs accumulator;
  std::optional<SparseOperands> sparseOperands = {};
};
/// Returns the new accumulator, as scalars of `resultTypes`.
Regs emitWgmma(Decoder &decoder, const Wgmma &wgmma,
               ArrayRef<ScalarType> resultTypes);
void emitWgmmaFence(Decoder &decoder);
void emitWgmmaCommit(Decoder &decoder);
void emitWgmmaWait(Decoder &decoder, uint64_t numPendingGroups);
/// Emits a report of those of `regs` whose `wgmma` is incomplete, and ends
/// their tracking. A store to a `storeAddress` in private memory is not
/// reported, because an optimizer would keep that variable in a register.
void emitAccumulatorCheck(Decoder &decoder, Regs regs,
                          std::optional<Reg> storeAddress = {});

// AccumulatorUses.cpp
/// Emits `emitAccumulatorCheck` for the operands of the current op that may
/// come from a `wgmma`, unless the op only copies them.
void checkAccumulatorOperands(Decoder &decoder);

// NVVMOps.cpp and NVGPUOps.cpp. These functions decode the current op.
bool decodeNVVMMatrixOp(Decoder &decoder);
bool decodeNVGPUMatrixOp(Decoder &decoder);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_NVIDIA_H
