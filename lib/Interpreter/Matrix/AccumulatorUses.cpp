//===- AccumulatorUses.cpp - Finds the uses of wgmma's results ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A program must wait for a `wgmma` before it uses the result, but compilers
// copy the result freely, because the copies become one register. This file
// follows the copies in a function, and emits a check before each other use:
//
//   %d = nvvm.wgmma.mma_async ...
//   %x = llvm.extractvalue %d[0]     // a copy
//   %y = llvm.fadd %x, %one          // a use, which is checked

#include "NVIDIA.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {

struct AccumulatorSearch {
  /// Adds the results of each `wgmma` in `root` and in its callees, and their
  /// copies, to `accumulators`.
  void searchFunction(Decoder &decoder, FunctionOpInterface root);

  /// The values that may hold a result of a `wgmma`.
  DenseSet<Value> accumulators;
  DenseSet<Operation *> searchedFunctions;
};

} // namespace

static bool isAssemblyWith(Operation *op, StringRef text) {
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  return assembly && assembly.getAsmString().contains(text);
}

static bool isWgmmaOp(Operation *op) {
  return isa<NVVM::WgmmaMmaAsyncOp, nvgpu::WarpgroupMmaOp>(op) ||
         isAssemblyWith(op, "wgmma.mma_async");
}

/// Returns whether `assembly` has no instruction, or only one `mov`.
static bool isCopyAssembly(LLVM::InlineAsmOp assembly) {
  StringRef text = assembly.getAsmString().trim();
  size_t numInstructions = text.count(';');
  return numInstructions == 0 ||
         (numInstructions == 1 && text.starts_with("mov."));
}

/// Returns whether the results of `op` only rearrange the bits of its operands.
/// The integer ops are those that pack and unpack registers.
static bool isRegisterCopy(Operation *op) {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return isAssemblyWith(op, "wgmma.") || isCopyAssembly(assembly);
  return isWgmmaOp(op) ||
         isa<LLVM::ExtractValueOp, LLVM::InsertValueOp, LLVM::ExtractElementOp,
             LLVM::InsertElementOp, LLVM::ShuffleVectorOp, LLVM::BitcastOp,
             LLVM::FreezeOp, LLVM::SelectOp, LLVM::TruncOp, LLVM::ZExtOp,
             LLVM::ShlOp, LLVM::LShrOp, LLVM::OrOp, arith::SelectOp,
             arith::BitcastOp, UnrealizedConversionCastOp>(op);
}

/// Returns the structured op to whose results or regions `op` passes its
/// operands, or null.
static Operation *getForwardingRegionOp(Operation *op) {
  if (op->hasTrait<OpTrait::IsTerminator>() && !op->getNumSuccessors())
    op = op->getParentOp();
  return isa<RegionBranchOpInterface>(op) ? op : nullptr;
}

/// Returns the callee of `call` if it is known and has a body, or null.
static FunctionOpInterface findDefinedCallee(Decoder &decoder,
                                             CallOpInterface call) {
  auto callee = dyn_cast_if_present<FunctionOpInterface>(
      call.resolveCallableInTable(&decoder.symbols));
  return callee && !callee.isExternal() ? callee : nullptr;
}

/// Appends the values to which `use` may copy its value to `copies`. Returns
/// whether `use` is such a copy.
static bool findCopies(Decoder &decoder, OpOperand &use,
                       SmallVectorImpl<Value> &copies) {
  Operation *op = use.getOwner();
  if (isRegisterCopy(op)) {
    llvm::append_range(copies, op->getResults());
    return true;
  }
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    std::optional<BlockArgument> argument =
        branch.getSuccessorBlockArgument(use.getOperandNumber());
    if (argument)
      copies.push_back(*argument);
    return argument.has_value();
  }
  if (auto call = dyn_cast<CallOpInterface>(op))
    return bool(findDefinedCallee(decoder, call));
  Operation *regionOp = getForwardingRegionOp(op);
  if (!regionOp)
    return false;
  // An extra value only costs a check, so the type suffices to match them.
  auto appendMatching = [&](ValueRange values) {
    for (Value value : values)
      if (value.getType() == use.get().getType())
        copies.push_back(value);
  };
  appendMatching(regionOp->getResults());
  for (Region &region : regionOp->getRegions())
    if (!region.empty())
      appendMatching(region.getArguments());
  return true;
}

void AccumulatorSearch::searchFunction(Decoder &decoder,
                                       FunctionOpInterface root) {
  // `crossings` are the values through which an accumulator can enter a
  // function. They matter only if some function has a `wgmma`.
  SmallVector<Value> worklist, crossings;
  SmallVector<FunctionOpInterface> functions = {root};
  bool hasWgmma = false;
  auto visitOp = [&](Operation *op) {
    hasWgmma |= isWgmmaOp(op) || isAssemblyWith(op, "wgmma.");
    auto call = dyn_cast<CallOpInterface>(op);
    if (isWgmmaOp(op) || (call && isa<Value>(call.getCallableForCallee())))
      llvm::append_range(worklist, op->getResults());
    FunctionOpInterface callee =
        call ? findDefinedCallee(decoder, call) : nullptr;
    if (!callee)
      return;
    llvm::append_range(crossings, op->getResults());
    if (searchedFunctions.insert(callee).second)
      functions.push_back(callee);
  };
  while (!functions.empty()) {
    FunctionOpInterface function = functions.pop_back_val();
    function->walk(visitOp);
    if (function != decoder.program.kernel)
      llvm::append_range(crossings, function.getArguments());
  }
  if (hasWgmma)
    worklist.append(crossings);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (accumulators.insert(value).second)
      for (OpOperand &use : value.getUses())
        findCopies(decoder, use, worklist);
  }
}

void interpreter::checkAccumulatorOperands(Decoder &decoder) {
  auto &state = decoder.getState<AccumulatorSearch>();
  Operation *op = decoder.op;
  auto function = op->getParentOfType<FunctionOpInterface>();
  if (function && state.searchedFunctions.insert(function).second)
    state.searchFunction(decoder, function);
  if (state.accumulators.empty())
    return;
  Regs regs;
  SmallVector<Value> copies;
  for (OpOperand &use : op->getOpOperands())
    if (state.accumulators.contains(use.get()) &&
        !findCopies(decoder, use, copies))
      regs.append(decoder.getRegisters(use.get()));
  if (regs.empty())
    return;
  std::optional<Reg> storeAddress;
  if (auto store = dyn_cast<LLVM::StoreOp>(op))
    storeAddress = decoder.getScalarRegister(store.getAddr());
  emitAccumulatorCheck(decoder, std::move(regs), storeAddress);
}
