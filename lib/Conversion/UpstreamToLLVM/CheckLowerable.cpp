//===- CheckLowerable.cpp - Input that cannot be lowered ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Reports the input on which upstream's patterns would crash or exhaust memory.
// A value becomes an op or a register for each element and each word, so one
// line could otherwise use all the memory of the machine:
//
//   %v = vector.broadcast %x : f32 to vector<1000000x1000000xf32>

#include "../Common/LoweringUnits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CHECKLOWERABLE
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr unsigned maxIntegerBits = 4096;
static constexpr uint64_t maxElements = 65536;

/// Returns the number of scalars in `type`. It saturates, and is UINT64_MAX for
/// an integer that is too wide. The parser has limited the depth of the
/// recursion.
static uint64_t countElements(Type type, DenseMap<Type, uint64_t> &cache) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() > maxIntegerBits ? UINT64_MAX : 1;
  if (auto [entry, isNew] = cache.try_emplace(type); !isNew)
    return entry->second;
  uint64_t count = 1;
  if (auto vector = dyn_cast<VectorType>(type)) {
    count = countElements(vector.getElementType(), cache);
    for (uint64_t size : vector.getShape())
      count = llvm::SaturatingMultiply(count, size);
  } else if (auto array = dyn_cast<LLVM::LLVMArrayType>(type)) {
    count = llvm::SaturatingMultiply(
        array.getNumElements(), countElements(array.getElementType(), cache));
  } else if (auto structType = dyn_cast<LLVM::LLVMStructType>(type)) {
    count = 0;
    for (Type field : structType.getBody())
      count = llvm::SaturatingAdd(count, countElements(field, cache));
  }
  cache[type] = count;
  return count;
}

/// Reports the first value in `module` that is too large to lower.
static LogicalResult checkValueSizes(Operation *module) {
  DenseMap<Type, uint64_t> cache;
  SmallVector<Type> types;
  auto check = [&](Operation *op) {
    // An initializer is data, and never in registers.
    if (isa<LLVM::GlobalOp>(op))
      return WalkResult::skip();
    types.assign(op->result_type_begin(), op->result_type_end());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(types, block.getArgumentTypes());
    for (Type type : types)
      if (countElements(type, cache) > maxElements)
        return WalkResult(emitError(op->getLoc(), "a value of type ")
                          << type << " is past GpuSafe's limits of "
                          << maxIntegerBits << " bits in an integer and "
                          << maxElements << " elements; keep it in memory");
    return WalkResult::advance();
  };
  return failure(module->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// The verifier of llvm.return checks its operands only in an llvm.func.
static LogicalResult checkReturnTypes(LLVM::ReturnOp op) {
  auto function = dyn_cast<func::FuncOp>(op->getParentOp());
  if (!function ||
      llvm::equal(function.getResultTypes(), op->getOperandTypes()))
    return success();
  return op.emitOpError("returns (")
         << op->getOperandTypes() << "), but @" << function.getName()
         << " has the type " << function.getFunctionType();
}

/// Upstream's lowering crashes on an attribution whose elements have no LLVM
/// type.
static LogicalResult checkAttributionTypes(gpu::GPUFuncOp function) {
  for (BlockArgument attribution :
       function.front().getArguments().drop_front(function.getNumArguments()))
    if (isa<FloatTF32Type>(
            getElementTypeOrSelf(getElementTypeOrSelf(attribution))))
      return emitError(attribution.getLoc(),
                       "cannot lower an attribution of type ")
             << attribution.getType() << "; store tf32 values as f32";
  return success();
}

namespace {
struct CheckLowerablePass
    : LoweringUnitPass<gpusafe::impl::CheckLowerableBase<CheckLowerablePass>> {
  using LoweringUnitPass::LoweringUnitPass;
  bool isReadOnly() const override { return true; }
  LogicalResult runOnUnit(LoweringUnit &unit) override {
    if (failed(checkValueSizes(unit.module)))
      return failure();
    const TargetLoweringInfo &loweringInfo = unit.getLoweringInfo();
    WalkResult result = unit.module->walk([&](Operation *op) -> WalkResult {
      if (auto returnOp = dyn_cast<LLVM::ReturnOp>(op))
        return checkReturnTypes(returnOp);
      if (auto function = dyn_cast<gpu::GPUFuncOp>(op);
          function && failed(checkAttributionTypes(function)))
        return failure();
      return loweringInfo.checkChipSupport(op, unit.target);
    });
    return failure(result.wasInterrupted());
  }
};
} // namespace
