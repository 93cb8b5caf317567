//===- TypeLayout.h - Register and memory layout of types -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_TYPELAYOUT_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_TYPELAYOUT_H

#include "../Machine/Program.h"
#include "GpuSafe/Models/Resources.h"

namespace mlir::gpusafe::interpreter {

/// A type flattened to scalars. An integer of over 64 bits has several, least
/// significant first. `MemRefRegisters` describes those of a memref.
struct TypeLayout {
  /// Consecutive scalars with no padding between their bits, as in a row of a
  /// vector of i1 or i24.
  struct PackedRow {
    size_t first;
    size_t count;
  };

  static TypeLayout forScalar(ScalarType type) {
    return {{type}, {0}, type.getBytes(), type.getBytes(), {}};
  }

  /// Sets the bits of scalar `index` in the zeroed memory of a value at
  /// `bytes`.
  void writeScalar(size_t index, uint64_t bits, uint8_t *bytes) const;
  /// Returns a layout in which no two scalars share a byte.
  TypeLayout getUnpacked() const;

  SmallVector<ScalarType, 1> scalars;
  /// The byte offset of each scalar, or of its row if the row is packed.
  SmallVector<uint64_t, 1> offsets;
  /// The allocation size, which is the stride of an array of this type.
  uint64_t size = 0;
  uint64_t alignment = 1;
  /// For a struct, the byte offset of each member.
  SmallVector<uint64_t, 0> memberOffsets;
  /// Whether the type is small enough to flatten. If not, `scalars` is empty.
  bool fitsRegisters = true;
  /// The packed rows, sorted by their first scalar.
  SmallVector<PackedRow, 0> packedRows = {};
};

/// Computes and caches layouts. NVPTX and AMDGPU both align every type
/// naturally, so only the pointer size depends on the target.
class TypeLayoutCache {
public:
  explicit TypeLayoutCache(Operation *kernel);
  /// Returns the layout of `type`, or null if the type is unsupported.
  const TypeLayout *get(Type type);

private:
  std::unique_ptr<TypeLayout> computeLayout(Type type);

  bool hasShortPointers = false;
  DenseMap<Type, std::unique_ptr<TypeLayout>> cache;
};

/// The registers of a memref descriptor, in the order of MLIR's calling
/// convention.
struct MemRefRegisters {
  explicit MemRefRegisters(ArrayRef<Reg> regs)
      : base(regs[1]), offset(regs[2]),
        sizes(regs.slice(3, (regs.size() - 3) / 2)),
        strides(regs.take_back(sizes.size())) {}
  MemRefRegisters(Reg base, Reg offset) : base(base), offset(offset) {}
  Regs flatten() const {
    Regs regs = {base, base, offset};
    regs.append(sizes);
    regs.append(strides);
    return regs;
  }

  Reg base, offset;
  Regs sizes, strides;
};

/// Returns the memory space that a memref or LLVM pointer type declares.
MemorySpace getSpace(Type type);
MemorySpace getSpace(unsigned addressSpace);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_TYPELAYOUT_H
