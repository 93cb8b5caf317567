//===- ByteRangeBuilder.h - Placeholder casts for byte ranges -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Memory may be written in one width and read in another. After promotion to
// SSA, `unrealized_conversion_cast`s represent the conversions, and side tables
// hold their byte ranges. An extract from a concatenation folds:
//
//   %pair = concat %a (bytes 0 to 4), %b (bytes 4 to 8)
//   %high = extract %pair, bytes 4 to 8                   ==>  %b

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_BYTERANGEBUILDER_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_BYTERANGEBUILDER_H

#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::gpusafe {

/// Creates and folds the casts.
class ByteRangeBuilder {
public:
  explicit ByteRangeBuilder(OpBuilder &builder) : builder(builder) {}

  /// Returns the concatenation of `parts`. Part i covers the bytes from
  /// `bounds[i]` up to `bounds[i + 1]`.
  Value createConcat(Location loc, Type type, ValueRange parts,
                     ArrayRef<int64_t> bounds);
  /// Returns the bytes of `source` from `start` up to `end`.
  Value createExtract(Location loc, Type type, Value source, int64_t start,
                      int64_t end);
  /// Returns a value that is an unspecified function of `inputs`.
  Value createOpaqueValue(Location loc, Type type, ValueRange inputs);

  /// Folds the extracts, concatenations and `llvm.extractvalue`s in `region`,
  /// and returns whether any use changed.
  bool simplify(Region &region);
  /// Lowers the casts between integers to shifts and `or`s, through which the
  /// uniformity analysis tracks bit fields.
  void lowerIntegerCasts();

private:
  struct ByteRange {
    int64_t start, end;
  };
  void eraseUnused(Region &region);
  Value foldConcatOfExtracts(Operation *cast, ArrayRef<int64_t> bounds);
  Value foldExtract(Operation *cast, Value source, ByteRange range);

  OpBuilder &builder;
  /// The bounds of the parts of each concatenation, starting at 0.
  llvm::MapVector<Operation *, SmallVector<int64_t, 2>> concats;
  llvm::MapVector<Operation *, ByteRange> extracts;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_BYTERANGEBUILDER_H
