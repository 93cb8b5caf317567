//===- TensorMap.h - The descriptors of tensor copies ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A tensor map describes a strided tensor in global memory, and the box that
// one copy moves. Dimension 0 is the innermost, as in cuTensorMapEncodeTiled.
// For 64x32 boxes of a row-major 100x40 matrix of f16:
//
//   rank 2, sizes {40, 100}, strides {80}, box {32, 64}

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAP_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAP_H

#include "GpuSafe/Interpreter/Array.h"

#include "llvm/Support/Error.h"

#include <array>
#include <optional>

namespace mlir::gpusafe::interpreter {

/// An element type of a tensor map.
struct TensorElementType {
  /// Returns the types, in the order in which `tensormap.replace` numbers them.
  static ArrayRef<TensorElementType> getAll();
  /// Returns the number of the type called `name`.
  static std::optional<uint8_t> find(StringRef name);
  bool isFloat() const { return name.contains('f'); }

  /// PTX's name, such as "u8" or "tf32.ftz".
  StringRef name;
  unsigned bytes;
};

/// The contents of a tensor map in memory. NVIDIA's format is opaque, so this
/// one is the interpreter's own. The enumerations have PTX's numbers.
struct TensorMap {
  static constexpr unsigned maxRank = 5, alignment = 64;

  unsigned getRank() const { return rankMinusOne + 1; }
  const TensorElementType &getElementType() const {
    return TensorElementType::getAll()[elementType];
  }
  unsigned getSwizzleBytes() const { return swizzle ? 16 << swizzle : 0; }
  /// Checks the rules of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col.
  llvm::Error verify() const;

  uint64_t address = 0;
  /// `strides[i]` is the distance in bytes along dimension `i + 1`.
  std::array<uint64_t, maxRank> strides = {};
  std::array<uint32_t, maxRank> sizes = {};
  /// For im2col, the channels of a pixel and the number of pixels.
  std::array<uint32_t, maxRank> box = {};
  std::array<uint32_t, maxRank> elementStrides = {};
  /// The corners of im2col's bounding box in dimensions 1 to `rank - 2`,
  /// relative to those of the tensor.
  std::array<int16_t, 3> lowerCorner = {}, upperCorner = {};
  uint8_t rankMinusOne = 0, elementType = 0, interleave = 0, swizzle = 0;
  uint8_t swizzleAtomicity = 0, fillsWithNaN = 0, isIm2col = 0, padding = 0;
};
static_assert(sizeof(TensorMap) == 128, "a tensor map has 1024 bits");

/// Returns the bytes of the tensor map that the parameters `text` describe, if
/// the elements of `tensor` are at `address`.
llvm::Expected<Array> encodeTensorMapArgument(const Array &tensor,
                                              StringRef text, uint64_t address);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAP_H
