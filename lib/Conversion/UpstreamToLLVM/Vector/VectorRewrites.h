//===- VectorRewrites.h - The steps of the vector lowering ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_VECTORREWRITES_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_VECTORREWRITES_H

#include "GpuSafe/Models/Reductions.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

// Each step inserts at the insertion point of `rewriter`, which must be just
// before the op. One that returns a failure has reported an error.

// Masks.cpp

/// Replaces `op` with unmasked ops, unless it masks an op of another dialect or
/// a contraction.
LogicalResult removeMaskRegion(vector::MaskOp op, RewriterBase &rewriter);

/// Replaces the `lanes` that `mask` disables with the identity of `combiner`.
/// `op` is the op that reduces them.
LogicalResult maskReducedLanes(ImplicitLocOpBuilder &builder, Operation *op,
                               const Combiner &combiner, Value mask,
                               Value &lanes);

// Transfers.cpp

/// Replaces a transfer on a memref with loads or stores.
LogicalResult lowerTransfer(VectorTransferOpInterface op,
                            RewriterBase &rewriter);

/// Transposes and broadcasts `value`, whose dimensions are in the order of the
/// memref's as those of a mask are, to the shape of the result of `op`.
Value arrangeInVectorOrder(ImplicitLocOpBuilder &builder,
                           vector::TransferReadOp op, Value value);

// Accesses.cpp

/// Splits `op` if it is a load, store, gather or scatter that is not one LLVM
/// access. Returns whether it did.
bool splitVectorAccess(Operation *op, RewriterBase &rewriter);

/// Gives each access of 8-bit or 16-bit elements an explicit alignment.
void populateElementAlignmentPatterns(RewritePatternSet &patterns);

// Reductions.cpp

/// Replaces a contraction of fixed-length vectors, and the vector.mask around
/// it, with products and reductions.
LogicalResult lowerContraction(vector::ContractionOp op,
                               RewriterBase &rewriter);

LogicalResult prepareMultiReduction(vector::MultiDimReductionOp op,
                                    RewriterBase &rewriter);
LogicalResult checkScan(vector::ScanOp op);

// SmallFloats.cpp

/// Whether `op` does arithmetic on floats of 8 bits or fewer.
bool computesOnSmallFloats(Operation *op);
/// Replaces each such op of `module` with ops of arith and math.
void expandSmallFloatVectorOps(Operation *module);

// Permutations.cpp

/// Returns `value` with dimension `permutation[i]` as its dimension `i`. The
/// dimensions past the end of `permutation` stay where they are.
Value createTransposition(ImplicitLocOpBuilder &builder, Value value,
                          ArrayRef<int64_t> permutation);

void prepareShuffle(vector::ShuffleOp op);
void prepareExtract(vector::ExtractOp op, RewriterBase &rewriter);
void populatePermutationPatterns(RewritePatternSet &patterns);

// DynamicRowIndices.cpp

void populateDynamicRowIndexPatterns(RewritePatternSet &patterns);

// Printing.cpp

/// Replaces `op`, in device code, with gpu.printf.
LogicalResult lowerDevicePrint(vector::PrintOp op, RewriterBase &rewriter);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_VECTORREWRITES_H
