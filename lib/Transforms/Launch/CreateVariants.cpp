//===- CreateVariants.cpp - The gpusafe-create-variants pass --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Gives each kernel one launch variant, which at first has the kernel's own
// launch. If every gpu.launch_func of the kernel has the same block size, or
// the same constant for an integer parameter, the variant assumes that value.

#include "../Utils/Describe.h"
#include "../Utils/KernelPassDialects.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "NormalizeVariant.h"
#include "Variants.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CREATEVARIANTS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct CreateVariantsPass
    : gpusafe::impl::CreateVariantsBase<CreateVariantsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// Returns the value of the integer `value` if upstream's folders compute one.
/// The variant tests that value on each launch, so they need not be sound.
static IntegerAttr foldHostInteger(Value value, unsigned depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > 4 || op->getNumResults() != 1 || op->getNumRegions())
    return nullptr;
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(foldHostInteger(operand, depth + 1)))
      return nullptr;
  // A folder may change its op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.empty())
    return nullptr;
  if (auto operand = dyn_cast<Value>(results.front()))
    return foldHostInteger(operand, depth + 1);
  return dyn_cast<IntegerAttr>(cast<Attribute>(results.front()));
}

/// Returns the constant `value`, if it is the same for each width of `index`.
static std::optional<int64_t> getHostConstant(Value value) {
  IntegerAttr constant = foldHostInteger(value);
  if (!constant || !constant.getValue().isSignedIntN(32))
    return std::nullopt;
  return constant.getValue().getSExtValue();
}

/// Returns the result of `getValue` if it is the same for all `launches`.
template <typename GetValueFn>
static auto getCommonLaunchValue(ArrayRef<gpu::LaunchFuncOp> launches,
                                 GetValueFn getValue) {
  auto values = llvm::map_to_vector(launches, getValue);
  return !values.empty() && llvm::all_equal(values) ? values.front()
                                                    : std::nullopt;
}

/// Sets the launch of `variant` to that of its kernel. `likelyBlock` applies if
/// the kernel declares no block size.
static void initializeLaunch(gpu::GPUFuncOp function, LaunchVariant &variant,
                             std::optional<Dimensions> likelyBlock) {
  std::optional<Dimensions> block =
      getDeclaredLaunchConfig(function, /*exactSizesOnly=*/true).block;
  DenseI32ArrayAttr grid = function.getKnownGridSizeAttr();
  if (!block && likelyBlock) {
    block = likelyBlock;
    declareLaunchSizes(function, *block);
    function.setKnownGridSizeAttr(grid);
    for (auto [axis, size] : llvm::enumerate(*block))
      variant.conditions.push_back(LaunchExpr::getBlock(axis).isEqual(size));
  }
  for (unsigned axis : llvm::seq(3U)) {
    variant.block[axis] = block ? (*block)[axis] : LaunchExpr::getBlock(axis);
    variant.grid[axis] = LaunchExpr::getGrid(axis);
    if (!grid)
      continue;
    // A launch must have the declared grid, but nothing else checks that.
    variant.conditions.push_back(variant.grid[axis].isEqual(grid[axis]));
    variant.grid[axis] = grid[axis];
  }
}

/// Replaces each integer parameter for which all `launches` pass one constant.
/// Outlining turns the bounds and steps of loops into such parameters.
static void specializeParameters(gpu::GPUFuncOp function,
                                 LaunchVariant &variant,
                                 ArrayRef<gpu::LaunchFuncOp> launches) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  for (unsigned index : llvm::seq(function.getNumArguments())) {
    BlockArgument parameter = function.getArgument(index);
    Type type = parameter.getType();
    if (!type.isSignlessIntOrIndex() || getIntWidth(type, 64) > 64)
      continue;
    std::optional<int64_t> constant =
        getCommonLaunchValue(launches, [&](gpu::LaunchFuncOp launch) {
          return getHostConstant(launch.getKernelOperand(index));
        });
    if (!constant)
      continue;
    variant.conditions.push_back(
        LaunchExpr::getValue(index).isEqual(*constant));
    parameter.replaceAllUsesWith(arith::ConstantOp::create(
        builder, parameter.getLoc(), builder.getIntegerAttr(type, *constant)));
  }
}

static void reportNoVariant(gpu::GPUFuncOp kernel, Operation *unsupportedOp) {
  remark::missed(kernel.getLoc(),
                 remark::RemarkOpts::name("no-variant")
                     .category(CreateVariantsPass::getArgumentName())
                     .function(kernel.getName()))
      << remark::reason("no launch variant: {0} is unsupported, or makes the "
                        "kernel too large",
                        describeOp(unsupportedOp));
}

static void createVariant(gpu::GPUFuncOp kernel,
                          ArrayRef<gpu::LaunchFuncOp> launches,
                          std::optional<Dimensions> likelyBlock,
                          SymbolTableCollection &symbolTables) {
  if (Operation *opaque = findOpaqueOp(kernel))
    return reportNoVariant(kernel, opaque);
  IRMapping mapping;
  gpu::GPUFuncOp function =
      cloneAsVariant(kernel, kernel.getName(), std::next(kernel->getIterator()),
                     symbolTables, mapping);
  if (!likelyBlock)
    likelyBlock = getCommonLaunchValue(launches, [](gpu::LaunchFuncOp launch) {
      auto [x, y, z] = launch.getBlockSizeOperandValues();
      return toDimensions({getHostConstant(x).value_or(0),
                           getHostConstant(y).value_or(0),
                           getHostConstant(z).value_or(0)});
    });
  LaunchVariant variant;
  variant.kernel = FlatSymbolRefAttr::get(kernel);
  initializeLaunch(function, variant, likelyBlock);
  specializeParameters(function, variant, launches);
  variant.write(function);
  if (Operation *unsupportedOp = normalizeVariant(function, symbolTables)) {
    reportNoVariant(kernel, unsupportedOp);
    symbolTables.getSymbolTable(function->getParentOp()).erase(function);
  }
}

void CreateVariantsPass::runOnOperation() {
  std::optional<Dimensions> likelyBlock = parseDimensions(blockSize);
  if (!likelyBlock && !blockSize.empty()) {
    emitError(getOperation()->getLoc(), blockSizeRule);
    return signalPassFailure();
  }
  SymbolTableCollection symbolTables;
  KernelLaunchMap launches =
      collectKernelLaunches(getOperation(), symbolTables);
  for (Operation *op : collectKernelFunctions(getOperation())) {
    auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
    if (kernel && kernel != getOperation() &&
        (!onlyLaunched || launches.contains(kernel)) &&
        !getDeclaredLaunchConfig(kernel).cluster &&
        !kernel->hasAttr(LaunchVariant::attrName))
      createVariant(kernel, launches.lookup(kernel), likelyBlock, symbolTables);
  }
}
