//===- Permutations.cpp - Ops that move lanes -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites the valid forms of these ops on which upstream crashes or creates
// invalid IR. For example, a poison row has no position for llvm.extractvalue:
//
//   vector.shuffle %a, %b [1, -1] : vector<2x4xf32>, vector<2x4xf32>
//
// becomes a shuffle with the mask [1, 0].

#include "VectorRewrites.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value gpusafe::createTransposition(ImplicitLocOpBuilder &builder, Value value,
                                   ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return value;
  SmallVector<int64_t> complete(permutation);
  int64_t rank = cast<VectorType>(value.getType()).getRank();
  llvm::append_range(complete, llvm::seq<int64_t>(permutation.size(), rank));
  return vector::TransposeOp::create(builder, value, complete);
}

void gpusafe::prepareShuffle(vector::ShuffleOp op) {
  // The folder of vector.extract reads dimension 0 of the operands.
  if (VectorType type = op.getV1VectorType(); type.getRank() == 0) {
    OpBuilder builder(op);
    Type rowType = VectorType::get({1}, type.getElementType());
    for (OpOperand &operand : op->getOpOperands())
      operand.set(vector::BroadcastOp::create(builder, op.getLoc(), rowType,
                                              operand.get()));
  }
  if (op.getV1VectorType().getRank() < 2)
    return;
  SmallVector<int64_t> mask(op.getMask());
  llvm::replace(mask, vector::ShuffleOp::kPoisonIndex, int64_t(0));
  op.setMask(mask);
}

void gpusafe::prepareExtract(vector::ExtractOp op, RewriterBase &rewriter) {
  // The verifier takes a scalar and a vector of one element for each other.
  bool extractsScalar =
      op.getNumIndices() == op.getSourceVectorType().getRank();
  if (extractsScalar != isa<VectorType>(op.getType()))
    return;
  Value part = vector::ExtractOp::create(rewriter, op.getLoc(), op.getSource(),
                                         op.getMixedPosition());
  if (extractsScalar)
    rewriter.replaceOpWithNewOp<vector::BroadcastOp>(op, op.getType(), part);
  else
    rewriter.replaceOpWithNewOp<vector::ExtractOp>(op, part);
}

/// Upstream's conversion leaves the source type unconverted in its shuffles.
static LogicalResult deinterleaveByShuffles(vector::DeinterleaveOp op,
                                            PatternRewriter &rewriter) {
  VectorType type = op.getSourceVectorType();
  if (type.getRank() != 1 || type.isScalable() || LLVM::isCompatibleType(type))
    return failure();
  SmallVector<Value, 2> halves;
  for (int64_t parity : {0, 1}) {
    SmallVector<int64_t> mask;
    for (int64_t lane = parity; lane < type.getDimSize(0); lane += 2)
      mask.push_back(lane);
    halves.push_back(vector::ShuffleOp::create(
        rewriter, op.getLoc(), op.getSource(), op.getSource(), mask));
  }
  rewriter.replaceOp(op, halves);
  return success();
}

void gpusafe::populatePermutationPatterns(RewritePatternSet &patterns) {
  patterns.add(deinterleaveByShuffles);
}
