//===- MemorySlice.h - The elements that a vector access touches ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Every vector access is described as a slice of a memref, and the slice is
// lowered row by row. A row is one 1-D vector op where LLVM's layout of the
// vector is the memref's, and one scalar access for each lane elsewhere:
//
//   %v = vector.load %flags[%i] : memref<?xi1>, vector<2xi1>
//
// becomes
//
//   %first = memref.load %flags[%i] : memref<?xi1>
//   %j = arith.addi %i, %c1 : index
//   %second = memref.load %flags[%j] : memref<?xi1>
//   ...  // vector.insert of both

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_MEMORYSLICE_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_MEMORYSLICE_H

#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {

/// The memref dimension along which one vector dimension advances.
struct SliceAxis {
  unsigned memrefDimension;
  /// If false, an index may be negative or at least the dimension's size, and
  /// the elements at such an index are not accessed.
  bool isInBounds = true;
};

struct MemorySlice {
  TypedValue<MemRefType> base;
  SmallVector<Value> indices;
  /// The type of the accessed value. Without its first `axes.size()`
  /// dimensions, it is the element type of `base`.
  Type type;
  SmallVector<SliceAxis> axes;
  /// One i1 for each accessed element of `base`. Null if all are accessed.
  Value mask = nullptr;
  /// For a gather or scatter, the signed offset of each element along the last
  /// dimension of `base`. The axes then do not advance the indices.
  Value offsets = nullptr;
  /// Whether the last axis advances only past the lanes that `mask` enables.
  bool isCompressed = false;
  bool isNontemporal = false;
};

/// Whether an LLVM vector stores elements of `type` closer together than an
/// array does, as it does i1, i4 and i24.
bool isPackedInVectors(Type type);

/// Whether the last dimension of `type` has the layout of a 1-D LLVM vector.
bool hasVectorRows(MemRefType type);

/// Loads `slice`. The elements that are not accessed come from `passthru`,
/// which may be null if there are none.
Value loadSlice(ImplicitLocOpBuilder &builder, const MemorySlice &slice,
                Value passthru);
void storeSlice(ImplicitLocOpBuilder &builder, const MemorySlice &slice,
                Value value);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_MEMORYSLICE_H
