//===- KernelPass.cpp - The base of the whole-kernel passes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/KernelPass.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "LaunchExprEmitter.h"
#include "Variants.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;
using namespace mlir::gpusafe;

KernelContext::KernelContext(FunctionOpInterface kernel, Target target,
                             unsigned indexBitwidth, StringRef passName,
                             SymbolTableCollection &symbolTables)
    : kernel(kernel), target(std::move(target)),
      indexWidth(resolveIndexWidth(kernel, indexBitwidth)), passName(passName),
      symbolTables(&symbolTables), variant(LaunchVariant::read(kernel)) {}

std::optional<Dimensions> KernelContext::getBlockSize() const {
  return getDeclaredLaunchConfig(kernel, /*exactSizesOnly=*/true).block;
}

static remark::RemarkOpts getKernelRemarkOptions(StringRef name,
                                                 StringRef passName,
                                                 FunctionOpInterface kernel) {
  return remark::RemarkOpts::name(name).category(passName).function(
      kernel.getName());
}

void KernelContext::reportSuccess(Operation *op, const Twine &description) {
  GPUSAFE_DEBUG("kernels") << passName << " in @" << kernel.getName() << ": "
                           << description;
  remark::passed(op->getLoc(),
                 getKernelRemarkOptions("optimized", passName, kernel))
      << remark::add("{0}", description.str());
  kernel->setDiscardableAttr(optimizedAttrName,
                             UnitAttr::get(kernel.getContext()));
  if (variant && !std::exchange(variant->isProfitable, true))
    variant->write(kernel);
}

LogicalResult KernelContext::reportFailure(Operation *op,
                                           const Twine &reason) const {
  FunctionOpInterface function = kernel;
  GPUSAFE_DEBUG("kernels") << passName << " skips @" << function.getName()
                           << ": " << reason;
  remark::missed(op->getLoc(),
                 getKernelRemarkOptions("not-optimized", passName, kernel))
      << remark::reason("{0}", reason.str());
  return failure();
}

/// Returns an emitter for the expressions of the original entry `kernel`.
static LaunchExprEmitter createKernelEmitter(IntegerBuilder &builder,
                                             FunctionOpInterface kernel,
                                             unsigned indexWidth) {
  auto getSize = [&builder](LaunchExpr::Kind kind, unsigned axis) -> Value {
    if (kind == LaunchExpr::Kind::Grid)
      return gpu::GridDimOp::create(builder, gpu::Dimension(axis));
    return gpu::BlockDimOp::create(builder, gpu::Dimension(axis));
  };
  return {builder, kernel.getArguments(), indexWidth, getSize};
}

Value KernelContext::checkCondition(ImplicitLocOpBuilder &builder,
                                    const LaunchExpr &condition) {
  if (variant)
    requireCondition(condition);
  if (variant || condition.getConstant().value_or(0))
    return nullptr;
  IntegerBuilder integers(builder.getLoc(), builder);
  return createKernelEmitter(integers, kernel, indexWidth)
      .emitCondition(condition);
}

Value KernelContext::materializeExpr(ImplicitLocOpBuilder &builder,
                                     const LaunchExpr &expr, Type type) {
  if (!variant || expr.getConstant()) {
    IntegerBuilder integers(builder.getLoc(), builder);
    return createKernelEmitter(integers, kernel, indexWidth)
        .emitInteger(expr, type);
  }
  unsigned index = kernel.getNumArguments() - variant->extraArguments.size();
  for (const LaunchExpr &existing : variant->extraArguments) {
    if (existing == expr && kernel.getArgument(index).getType() == type)
      return kernel.getArgument(index);
    ++index;
  }
  [[maybe_unused]] LogicalResult inserted =
      kernel.insertArgument(index, type, {}, kernel.getLoc());
  assert(succeeded(inserted) && "a gpu.func takes parameters of any type");
  variant->extraArguments.push_back(expr);
  variant->write(kernel);
  return kernel.getArgument(index);
}

void KernelContext::requireCondition(const LaunchExpr &condition) {
  assert(variant && "only a variant has conditions");
  if (condition.getConstant().value_or(0) ||
      llvm::is_contained(variant->conditions, condition))
    return;
  variant->conditions.push_back(condition);
  variant->write(kernel);
}

void KernelContext::setLaunch(const LaunchSizes &grid, Dimensions block) {
  assert(variant && "only a variant may change its launch");
  // NVIDIA limits the blocks on each axis, and AMD the threads.
  constexpr uint64_t maxBlocksOnLaterAxes = 65535;
  for (unsigned axis : llvm::seq(3U)) {
    uint64_t limit = axis ? maxBlocksOnLaterAxes : INT32_MAX / block[axis];
    requireCondition(grid[axis].isAtMost(limit));
    variant->block[axis] = block[axis];
  }
  variant->grid = grid;
  variant->write(kernel);
  declareLaunchSizes(cast<gpu::GPUFuncOp>(*kernel), block);
}

KernelContext KernelContext::forkVariant(IRMapping *mapping) {
  assert(variant && "only a variant can be forked");
  IRMapping localMapping;
  gpu::GPUFuncOp copy = cloneAsVariant(
      cast<gpu::GPUFuncOp>(*kernel), variant->kernel.getValue(),
      kernel->getIterator(), *symbolTables, mapping ? *mapping : localMapping);
  return {copy, target, indexWidth, passName, *symbolTables};
}

void KernelContext::eraseVariant() {
  assert(variant && "the original entry always stays");
  symbolTables->getSymbolTable(kernel->getParentOp()).erase(kernel);
}

void KernelPass::setOptions(const KernelPassOptions &options) {
  target = options.chip;
  vendor = TargetInfo::get(options.vendor).getVendorName().str();
  features = options.features;
  indexBitwidth = options.indexBitwidth;
}

void KernelPass::runOnOperation() {
  Location loc = getOperation()->getLoc();
  if (vendor != "nvidia" && vendor != "amd") {
    emitError(loc) << "option 'vendor' is '" << vendor.getValue()
                   << "'; expected nvidia or amd";
    return signalPassFailure();
  }
  bool isAMD = vendor == "amd" || StringRef(target).starts_with("gfx");
  SymbolTableCollection symbolTables;
  // The kernels of one module share their target.
  DenseMap<Operation *, Target> moduleTargets;
  for (Operation *kernel : collectKernelFunctions(getOperation())) {
    auto [entry, isNew] = moduleTargets.try_emplace(kernel->getParentOp());
    if (isNew) {
      FailureOr<Target> resolved = resolveTarget(
          kernel, isAMD ? Vendor::AMD : Vendor::NVIDIA, target, features);
      if (failed(resolved))
        return signalPassFailure();
      entry->second = *resolved;
      if (isAMD && containsWave64Function(
                       kernel->getParentOp() ? kernel->getParentOp() : kernel))
        entry->second.addFeatures("+wavefrontsize64");
    }
    KernelContext context(cast<FunctionOpInterface>(kernel), entry->second,
                          indexBitwidth, getArgument(), symbolTables);
    optimizeKernel(context);
  }
}
