//===- WideShiftAmounts.cpp - Keeps shift guards on NVPTX -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM 22's NVPTX back end turns `n < width ? x << n : 0` into one clamping
// shift, which reads only the low 32 bits of `n`. The guard may reach the shift
// only after inlining, SROA or if-conversion, so no pattern on the source can
// find every case. Instead, each amount that may come from a wider value goes
// through a `mov`, which ptxas removes:
//
//   %moved = llvm.call_intrinsic "llvm.nvvm.move.i32"(%amount)
//   %r = llvm.shl %x, %moved : i32
//
// The back end then cannot see that a guard tests the amount. A freeze of the
// result is not enough: the back end drops it when a mask keeps the low word in
// range.

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numOpaqueShiftAmounts, "lowering",
                  "Number of shift amounts made opaque");

/// Whether optimisation might reduce `amount` to a value of over 32 bits, or to
/// its truncation. A mask is no protection: a guard lets LLVM remove it.
static bool mayExceedWordWidth(Value amount, unsigned indexWidth) {
  constexpr unsigned maxVisits = 16;
  llvm::SmallSetVector<Value, maxVisits> visited;
  visited.insert(amount);
  for (size_t i = 0; i < visited.size(); ++i) {
    Value value = visited[i];
    ScalarOp op = ScalarOp::match(value);
    if (i == maxVisits || !getElementTypeOrSelf(value).isIntOrIndex())
      return true;
    if (op.opcode == Opcode::Constant || op.opcode == Opcode::ICmp ||
        op.opcode == Opcode::FCmp)
      continue;
    bool isWide = getIntWidth(value.getType(), indexWidth) > 32;
    if (isWide && op.opcode != Opcode::CastUnsigned &&
        op.opcode != Opcode::Splat)
      return true;
    // The arguments of a gpu.launch are its IDs and sizes.
    auto argument = dyn_cast<BlockArgument>(value);
    bool isLaunchArgument =
        argument && argument.getOwner()->isEntryBlock() &&
        isa<gpu::LaunchOp>(argument.getOwner()->getParentOp());
    if (op.opcode == Opcode::Unknown && !isKernelArgument(value) &&
        !isLaunchArgument)
      return true;
    visited.insert_range(op.operands);
  }
  return false;
}

// WORKAROUND(nvptx-wide-shift-guard, llvm/llvm-project#201165): the guard of a
// shift is dropped, although the clamping shift reads only 32 bits of its
// amount.
static void makeWideShiftAmountOpaque(Operation *op, unsigned indexWidth) {
  // LLVM makes logical shifts of arithmetic ones, and of funnel shifts with a
  // zero word. A funnel's amount wraps, so its low word is enough.
  OpOperand &use = op->getOpOperands().back();
  Type type = use.get().getType();
  bool isFunnel = op->getNumOperands() == 3;
  if (isa<TensorType>(type) || isScalable(use.get()) ||
      (isFunnel && (op->getOperand(0) == op->getOperand(1) ||
                    !llvm::isPowerOf2_32(getIntWidth(type, indexWidth)))) ||
      !mayExceedWordWidth(use.get(), indexWidth))
    return;

  GPUSAFE_DEBUG("lowering") << op->getLoc() << ": the amount of "
                            << op->getName() << " may exceed 32 bits";
  ++numOpaqueShiftAmounts;
  LLVMEmitter emitter(op, indexWidth);
  auto makeOpaque = [&](ArrayRef<Value> elements) {
    Value moved = emitter.createIntrinsicCall("llvm.nvvm.move.i32",
                                              emitter.resize(elements[0], 32));
    moved = emitter.resize(moved, emitter.width(elements[0]));
    // An amount that turns out to be constant is safe, and worth folding.
    Value isConstant = emitter.create<LLVM::IsConstantOp>(elements[0]);
    return emitter.select(isConstant, elements[0], moved);
  };
  use.set(emitter.mapOnLLVMTypes(
      use.get(), type, [&](ArrayRef<Value> llvmOperands) {
        return emitter.mapElements(llvmOperands, makeOpaque);
      }));
}

void NVVMLoweringInfo::protectShiftGuards(Operation *root,
                                          unsigned indexWidth) const {
  SmallVector<Operation *> shifts;
  root->walk([&](Operation *op) {
    if (isa<LLVM::FshlOp, LLVM::FshrOp>(op) ||
        (op->getNumResults() == 1 &&
         ScalarOp::match(op->getResult(0)).opcode == Opcode::Shift))
      shifts.push_back(op);
  });
  for (Operation *op : shifts)
    makeWideShiftAmountOpaque(op, indexWidth);
}
