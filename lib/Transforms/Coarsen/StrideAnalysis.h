//===- StrideAnalysis.h - How values change between threads ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The *stride* of a value in an ID is the constant by which the value grows
// when that ID grows by 1, modulo the width of its type. A stride of 0 means
// that the value, of any type, does not depend on the ID.
//
//                                           thread x   block x
//   %base = arith.muli %block_id, %c256        0         256
//   %i = arith.addi %base, %thread_id          1         256
//   %x = memref.load %m[%i]                 unknown    unknown
//   %y = memref.load %m[%block_id]             0       unknown
//
// The threads that are compared run in lockstep, so loads of one address agree.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_STRIDEANALYSIS_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_STRIDEANALYSIS_H

#include "../Utils/IntegerRange.h"
#include "GpuSafe/Transforms/KernelPass.h"
#include "ThreadLayout.h"

namespace mlir::gpusafe::coarsening {

/// An empty stride is unknown, or is not a constant.
using Stride = std::optional<int64_t>;

struct AxisStrides {
  bool operator==(const AxisStrides &) const = default;
  bool isInvariant() const { return thread == 0 && block == 0; }

  Stride thread = 0;
  Stride block = 0;
};
using ValueStrides = std::array<AxisStrides, 2>;

/// Returns the stride of the integer `value` if it is a sum, a difference or a
/// constant multiple, or a cast that does not extend, of operands whose strides
/// `getStride` returns.
Stride combineLinearStrides(Value value, unsigned indexWidth,
                            function_ref<Stride(Value)> getStride);

class StrideAnalysis {
public:
  /// The block size of `context` must be known.
  explicit StrideAnalysis(const KernelContext &context);

  AxisStrides getStrides(Value value, Axis axis) const {
    return strides.lookup(value)[axis];
  }
  /// Returns whether the threads of a block on `axis` may differ in `value`.
  bool isVarying(Value value, Axis axis) const {
    return getStrides(value, axis).thread != 0;
  }
  /// Returns the stride of `value` between adjacent source threads of a tile.
  Stride getTileStride(Value value, Axis axis, bool isRetiled) const;

  llvm::ConstantRange getRange(Value value) const;
  /// Returns whether the difference between two threads' `value`, read as
  /// signed or unsigned integers, is exactly what its strides give.
  bool cannotWrap(Value value, bool isSigned) const;
  /// Returns the largest grid size on `axis` for which the results hold, if
  /// there is a limit. It keeps a global ID within a signed 32-bit integer.
  std::optional<uint64_t> getMaxGridSize(Axis axis) const;

  /// The result of `estimateStride` for a stride that may be large.
  static constexpr uint64_t largeStride = 1 << 20;
  /// Returns the typical distance between the `value` of adjacent threads. It
  /// is a heuristic: `i % n` has the stride of `i`, and `i / n` has 0.
  uint64_t estimateStride(Value value, Axis axis, unsigned depth = 8) const;

private:
  void visitOp(Operation *op);
  ValueStrides computeStrides(OpResult result) const;
  /// Makes each stride of `value` unknown that is not 0 in one of `sources`.
  void addDependences(Value value, ValueRange sources);

  unsigned indexWidth;
  Dimensions blockSize;
  IdBounds idBounds;
  DenseMap<Value, ValueStrides> strides;
  /// Whether the current round has changed a result or argument of a region op.
  bool hasChanged = false;
};

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_STRIDEANALYSIS_H
