//===- ShuffleReduction.h - Steps of a reduction by shuffles --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Recognizes one step of a butterfly, a tree reduction or a scan, in which a
// lane combines its value with another lane's copy of that value:
//
//   %remote, %valid = gpu.shuffle xor %input, %offset, %width : f32
//   %result = arith.addf %input, %remote : f32
//
// Bitcasts, freezes and gpusafe.convergent wrappers may lie in between. The
// matcher does not constrain the mode or the offset of the shuffle.

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_SHUFFLEREDUCTION_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_SHUFFLEREDUCTION_H

#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Reductions.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// `result = input OP shuffle(input)`, where OP is commutative.
struct ShuffleReductionStep {
  Operation *shuffle;
  /// The value that `shuffle` exchanges, without bitcasts.
  Value input;
  /// The operands of OP: `input` and the result of `shuffle`, up to bitcasts.
  Value localOperand, remoteOperand;
  Value result;
  /// OP, unless it is a commutative op that is not a known reduction operator.
  std::optional<Combiner> combiner;
  /// The ops from the result of `shuffle` to `result`. Only
  /// `findShuffleReductionStep` fills this in.
  SmallVector<Operation *, 2> ops = {};
};

/// Matches the definition of `result`: a binary op, or a select that is a
/// minimum or maximum. `getShuffleInput` returns the value that an op exchanges
/// if the op is a shuffle that the caller accepts, and otherwise null.
std::optional<ShuffleReductionStep>
matchShuffleReductionStep(Value result,
                          function_ref<Value(Operation *)> getShuffleInput);

/// Finds the step that is the only use of the result of `shuffle`, which
/// exchanges `shuffledValue`. The step has a combiner, and its local operand is
/// its input.
///
/// LLVM may reassociate a last step into the expression that uses its result,
/// as in `(remote + x) + input`. For such a step, `ops` is empty and `result`
/// is the remote operand.
std::optional<ShuffleReductionStep>
findShuffleReductionStep(Operation *shuffle, Value shuffledValue);

/// Returns how `shuffle`, an op of any dialect with the description `info`,
/// selects its source lane.
gpu::ShuffleMode getShuffleMode(Operation *shuffle, const LaneOpInfo &info);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_SHUFFLEREDUCTION_H
