//===- DataParallelPrimitives.cpp - Reductions by DPP ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// With a DPP modifier, an instruction reads an operand from another lane of its
// *row* of 16 lanes. A permute goes through the LDS unit, and takes much
// longer. The back end merges each move below into the op that uses it:
//
//   %other = rocdl.update.dpp %poison, %x with 0xb1, 15, 15, true
//   %sum = llvm.fadd %x, %other        =>   v_add_f32_dpp quad_perm:[1,0,3,2]
//
// Each sequence here combines the same operands as the butterfly of shuffles
// that it replaces, so a float result has the same bits.

#include "../GPUCollectives/SubgroupReduce.h"
#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"
#include "GpuSafe/Models/SubgroupInstructions.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// The values of `dpp_ctrl`. A shift, a rotation and a mask add their amount.
enum DppControl : uint32_t {
  QuadXor1 = 0xb1,
  QuadXor2 = 0x4e,
  RowShiftLeft = 0x100,
  RowShiftRight = 0x110,
  RowRotateRight = 0x120,
  RowMirror = 0x140,
  RowHalfMirror = 0x141,
  /// These two exist before gfx10, and the last one from gfx10 on.
  RowBroadcast15 = 0x142,
  RowBroadcast31 = 0x143,
  RowXorMask = 0x160,
};
} // namespace

/// Emits the `word` of the lane that `control` selects, or 0 if that lane is
/// inactive. The lanes outside the groups of four in `bankMask` get `old`.
static Value emitDppMove(LLVMEmitter &emitter, Value word, uint32_t control,
                         uint32_t bankMask = 0xf, Value old = nullptr) {
  if (!old)
    old = emitter.integer(word, 0);
  return emitter.create<ROCDL::DPPUpdateOp>(word.getType(), old, word, control,
                                            /*rowMask=*/0xf, bankMask,
                                            /*boundCtrl=*/true);
}

static bool hasCrossRowPermute(const Target &target) {
  return llvm::AMDGPU::getIsaVersion(target.chip).Major >= 10;
}

/// Emits the `word` of the lane whose ID differs in the bit `offset`.
static Value emitXorMove(LLVMEmitter &emitter, const Target &target, Value word,
                         uint64_t offset) {
  assert(llvm::isPowerOf2_64(offset) && offset <= 16 &&
         "offset is out of reach");
  if (offset <= 2)
    return emitDppMove(emitter, word, offset == 1 ? QuadXor1 : QuadXor2);
  if (offset == 8)
    return emitDppMove(emitter, word, RowRotateRight + 8);
  if (offset == 4 && hasCrossRowPermute(target))
    return emitDppMove(emitter, word, RowXorMask + 4);
  if (offset == 4) {
    Value evenBanks = emitDppMove(emitter, word, RowShiftLeft + 4, 0b0101);
    return emitDppMove(emitter, word, RowShiftRight + 4, 0b1010, evenBanks);
  }
  if (!hasCrossRowPermute(target)) {
    // The pattern has an xor mask in bits 10 to 14, and an and mask below 5.
    return emitter.create<ROCDL::DsSwizzleOp>(
        word.getType(), word, emitter.integer(word, 16 << 10 | 31));
  }
  // Each four bits select a lane of the other row.
  Value lowLanes = emitter.integer(word, 0x76543210);
  Value highLanes = emitter.integer(word, int32_t(0xfedcba98));
  return emitter.create<ROCDL::PermlaneX16Op>(word.getType(), word, word,
                                              lowLanes, highLanes, /*fi=*/false,
                                              /*boundControl=*/true);
}

/// Stock LLVM merges a DPP move incorrectly into a subtraction or a shift, so
/// only the operand of a commutative op gets one.
Value gpusafe::emitButterflyShuffle(LLVMEmitter &emitter, gpu::ShuffleOp op,
                                    const Target &target) {
  uint64_t offset = getConstantOrMax(op.getOffset());
  if (op.getMode() != gpu::ShuffleMode::XOR || !llvm::isPowerOf2_64(offset) ||
      offset > 16 || !op.getValid().use_empty() ||
      !hasDataParallelPrimitives(target) ||
      !findShuffleReductionStep(op, op.getValue()))
    return nullptr;
  return transformWords(emitter, op.getValue(), [&](Value word) {
    return emitXorMove(emitter, target, word, offset);
  });
}

/// The caller guarantees that all lanes are active.
Value ROCDLLoweringInfo::emitReductionInstruction(LLVMEmitter &emitter,
                                                  const Target &target,
                                                  Operation *reduction,
                                                  Value value,
                                                  function_ref<Value()>) const {
  // A region could trap on the zeros that unused lanes combine.
  if (!hasDataParallelPrimitives(target) ||
      !Combiner::fromReductionOp(reduction))
    return nullptr;
  auto combineWith = [&](function_ref<Value(Value)> emitMove) {
    value = emitCombine(emitter, reduction, value,
                        transformWords(emitter, value, emitMove));
  };
  auto combineWithDpp = [&](DppControl control) {
    combineWith(
        [&](Value word) { return emitDppMove(emitter, word, control); });
  };
  auto readLane = [&](unsigned lane) {
    return transformWords(emitter, value, [&](Value word) {
      return emitReadLane(emitter, nullptr, word, emitter.integer(word, lane));
    });
  };
  // The lanes of a group hold one value, so a mirror reads the other group.
  for (DppControl control : {QuadXor1, QuadXor2, RowHalfMirror, RowMirror})
    combineWithDpp(control);
  if (!hasCrossRowPermute(target)) {
    combineWithDpp(RowBroadcast15);
    combineWithDpp(RowBroadcast31);
    return readLane(63);
  }
  combineWith(
      [&](Value word) { return emitXorMove(emitter, target, word, 16); });
  if (target.subgroupSize == 32)
    return value;
  Value lowHalf = readLane(0);
  return emitCombine(emitter, reduction, lowHalf, readLane(32));
}
