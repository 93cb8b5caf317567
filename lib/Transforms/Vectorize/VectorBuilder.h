//===- VectorBuilder.h - Builder for vector loops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORBUILDER_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORBUILDER_H

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe::vectorization {

using arith::CmpIPredicate;

/// An LLVM transformation that `loop_annotation` can disable.
enum class LoopTransform { Unroll, Vectorize };

/// Adds vectors, structured control flow and addresses to `IntegerBuilder`. It
/// folds the ops that it creates.
class VectorBuilder : public IntegerBuilder {
public:
  using RegionBuilderFn = function_ref<SmallVector<Value>()>;
  using LoopBodyBuilderFn =
      function_ref<SmallVector<Value>(Value inductionVar, ValueRange iterArgs)>;

  /// Inserts before `op`.
  explicit VectorBuilder(Operation *op)
      : IntegerBuilder(op, Folding::Enabled) {}

  Value createIndex(uint64_t value) {
    return createConstant(getIndexType(), value);
  }
  /// Creates the constant `[first, first + stride, ...]` of the vector `type`.
  Value createStepVector(Type type, uint64_t first, uint64_t stride = 1);
  Value createSplat(Value scalar, unsigned laneCount);
  /// Creates an llvm.freeze, which replaces poison with an arbitrary value.
  Value createFreeze(Value value);
  /// Creates a copy of the scalar `op` that has the vectors `operands`.
  Operation *createElementwiseOp(Operation *op, ValueRange operands);
  /// Returns `divisor` where `mask` is true or null, and 1 elsewhere.
  Value createSafeDivisor(Value mask, Value divisor);

  /// Creates an scf.if whose regions yield the results of the callbacks.
  SmallVector<Value> createIf(Value condition, TypeRange resultTypes,
                              RegionBuilderFn buildThen,
                              RegionBuilderFn buildElse);
  /// Creates an scf.for that LLVM does not unroll.
  SmallVector<Value> createFor(Value lowerBound, Value upperBound, Value step,
                               ValueRange initArgs,
                               LoopBodyBuilderFn buildBody);
  /// Replaces the annotation of `loop` with one that disables `transform`.
  void disableLoopTransform(Operation *loop, LoopTransform transform);
  /// Replaces the annotation of `loop` with one that unrolls it `count` times.
  void setUnrollCount(Operation *loop, unsigned count);

  /// Creates a view of `memref` whose type has innermost stride 1.
  Value createUnitStrideView(Value memref);
  /// Creates the byte address of `memref[indices]`, as an `index`.
  Value createElementAddress(Value memref, ValueRange indices,
                             unsigned elementBytes);
  /// Creates a check that two non-empty byte ranges do not overlap.
  Value createAreDisjoint(Value firstStart, Value firstSize, Value secondStart,
                          Value secondSize);
};

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_VECTORBUILDER_H
