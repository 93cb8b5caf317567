//===- Swizzle.h - NVIDIA's swizzled layouts of workgroup memory ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_SWIZZLE_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_SWIZZLE_H

#include <cstdint>

namespace mlir::gpusafe::interpreter {

/// Returns where the byte at the unswizzled workgroup `address` is stored. A
/// swizzle permutes the atoms within each span of `spanBytes` (32, 64 or 128;
/// 0 for none): it XORs the atom's index with the index of the 128-byte row.
/// With 128-byte spans and 16-byte atoms, address 0x180 becomes 0x1b0.
constexpr uint64_t applySwizzle(uint64_t address, unsigned spanBytes,
                                unsigned atomBytes = 16) {
  return spanBytes ? address ^ ((address >> 7) * atomBytes & (spanBytes - 1))
                   : address;
}

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_SWIZZLE_H
