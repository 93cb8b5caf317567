//===- Array.h - Kernel arguments -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_INTERPRETER_ARRAY_H
#define GPUSAFE_INTERPRETER_ARRAY_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace mlir::gpusafe::interpreter {

/// A NumPy element type.
struct ElementType {
  /// Each enumerator's value is NumPy's kind character. `Raw` represents types
  /// that NumPy lacks, such as bf16.
  enum Kind : char {
    Bool = 'b',
    Signed = 'i',
    Unsigned = 'u',
    Float = 'f',
    Complex = 'c',
    Raw = 'V',
  };
  bool operator==(const ElementType &) const = default;
  /// Returns NumPy's name of this type, such as "float32".
  std::string getName() const;

  Kind kind = Raw;
  unsigned bytes = 1;
};

/// A dense array, stored in row-major order and little-endian.
struct Array {
  /// Returns a one-dimensional array with a copy of `elements`.
  template <typename T>
  static Array fromElements(ArrayRef<T> elements) {
    auto *first = reinterpret_cast<const uint8_t *>(elements.data());
    ElementType::Kind kind = std::is_floating_point_v<T> ? ElementType::Float
                             : std::is_signed_v<T> ? ElementType::Signed
                                                   : ElementType::Unsigned;
    return {{kind, sizeof(T)},
            {static_cast<int64_t>(elements.size())},
            {first, first + elements.size() * sizeof(T)}};
  }
  template <typename T>
  ArrayRef<T> getElements() const {
    return {reinterpret_cast<const T *>(data.data()), data.size() / sizeof(T)};
  }
  /// Returns the element type and the shape, such as "float32[4, 8]".
  std::string formatType() const;

  ElementType type;
  SmallVector<int64_t, 4> shape;
  std::vector<uint8_t> data;
  /// Whether the kernel receives a table with one pointer or memref for each
  /// row. Binding the array to a memref of memrefs sets this flag.
  bool isTable = false;
  /// If set, the kernel receives a tensor map of this array with these
  /// parameters, such as "box=64x32,swizzle=128".
  std::optional<std::string> tensorMap = {};
};

/// A kernel argument. An array binds to a memref, to a pointer, or to the
/// parameters into which MLIR's calling convention expands a memref. A number,
/// or an array of matching size, binds to a by-value parameter. An `APSInt`
/// holds an integer outside the range of `int64_t`.
using Argument = std::variant<Array, int64_t, double, llvm::APSInt>;

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_ARRAY_H
