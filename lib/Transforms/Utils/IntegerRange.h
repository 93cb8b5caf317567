//===- IntegerRange.h - Bounds of an integer value ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERRANGE_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERRANGE_H

#include "mlir/IR/Value.h"
#include "llvm/IR/ConstantRange.h"

#include <array>

namespace mlir::gpusafe {

/// No target has more address bits.
constexpr unsigned maxMemRefSizeBits = 57;

/// The largest thread ID and block ID on each axis.
struct IdBounds {
  std::array<uint32_t, 3> maxThreadId = {1023, 1023, 1023};
  std::array<uint32_t, 3> maxBlockId = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
};

/// Returns a range that contains the scalar integer `value`, from at most
/// `depth` levels of its definition. An index has `indexWidth` bits.
llvm::ConstantRange computeIntegerRange(Value value, unsigned indexWidth,
                                        const IdBounds &bounds = {},
                                        unsigned depth = 6);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERRANGE_H
