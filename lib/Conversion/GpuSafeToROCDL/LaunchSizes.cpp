//===- LaunchSizes.cpp - Block and grid sizes on AMD ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream calls the device library for the launch sizes. From code object
// version 5 on they are hidden kernel arguments: three 32-bit block counts, and
// then three 16-bit block sizes. So
//
//   %size = rocdl.workgroup.dim.x : i32
//
// becomes
//
//   %arguments = llvm.call_intrinsic "llvm.amdgcn.implicitarg.ptr"()
//   %address = llvm.getelementptr inbounds %arguments[12]
//   %half = llvm.load %address invariant : !llvm.ptr<4> -> i16
//   %size = llvm.zext %half : i16 to i32

#include "GpuSafe/Conversion/UpstreamToLLVM/TargetAttr.h"
#include "GpuSafe/Models/Launch.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value gpusafe::loadHiddenArgument(OpBuilder &builder, Location loc,
                                  unsigned offset, unsigned bitWidth) {
  auto pointer =
      builder.getType<LLVM::LLVMPointerType>(llvm::AMDGPUAS::CONSTANT_ADDRESS);
  Value hiddenArguments =
      LLVM::CallIntrinsicOp::create(
          builder, loc, pointer,
          builder.getStringAttr("llvm.amdgcn.implicitarg.ptr"), {})
          .getResult(0);
  Value address = LLVM::GEPOp::create(
      builder, loc, pointer, builder.getI8Type(), hiddenArguments,
      ArrayRef<LLVM::GEPArg>{int32_t(offset)}, LLVM::GEPNoWrapFlags::inbounds);
  auto load = LLVM::LoadOp::create(
      builder, loc, builder.getIntegerType(bitWidth), address, bitWidth / 8);
  load.setInvariant(true);
  return load;
}

static void replaceWithHiddenArgument(Operation *op, unsigned offset,
                                      unsigned bitWidth) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value size = loadHiddenArgument(builder, op->getLoc(), offset, bitWidth);
  if (Type type = op->getResult(0).getType(); type != size.getType())
    size = LLVM::ZExtOp::create(builder, type, size);
  op->getResult(0).replaceAllUsesWith(size);
  op->erase();
}

/// A size that the kernel declares has a range of one value.
static void replaceLaunchSize(Operation *op, unsigned offset,
                              unsigned bitWidth) {
  auto range = op->getAttrOfType<LLVM::ConstantRangeAttr>("range");
  if (!range || range.getUpper() - range.getLower() != 1)
    return replaceWithHiddenArgument(op, offset, bitWidth);
  OpBuilder builder(op);
  Type type = op->getResult(0).getType();
  op->replaceAllUsesWith(LLVM::ConstantOp::create(
      builder, op->getLoc(), type, range.getLower().getZExtValue()));
  op->erase();
}

void gpusafe::lowerLaunchSize(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](ROCDL::GridDimXOp) { replaceLaunchSize(op, 0, 32); })
      .Case([&](ROCDL::GridDimYOp) { replaceLaunchSize(op, 4, 32); })
      .Case([&](ROCDL::GridDimZOp) { replaceLaunchSize(op, 8, 32); })
      .Case([&](ROCDL::BlockDimXOp) { replaceLaunchSize(op, 12, 16); })
      .Case([&](ROCDL::BlockDimYOp) { replaceLaunchSize(op, 14, 16); })
      .Case([&](ROCDL::BlockDimZOp) { replaceLaunchSize(op, 16, 16); });
}

// WORKAROUND(rocdl-default-block-size, unreported): translation limits a kernel
// with no such range to 256 threads, even if it requires a larger size.
void gpusafe::setFlatWorkGroupSize(LLVM::LLVMFuncOp function) {
  auto *rocdl = function.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
  auto setRange = [&](int64_t minimum, int64_t maximum) {
    rocdl->getFlatWorkGroupSizeAttrHelper().setAttr(
        function, StringAttr::get(function.getContext(),
                                  Twine(minimum) + "," + Twine(maximum)));
  };
  if (DenseI32ArrayAttr sizes =
          rocdl->getReqdWorkGroupSizeAttrHelper().getAttr(function)) {
    int64_t threadCount = llvm::product_of(sizes.asArrayRef(), int64_t(1));
    setRange(threadCount, threadCount);
    return;
  }
  if (!rocdl->getKernelAttrHelper().isAttrPresent(function) ||
      rocdl->getFlatWorkGroupSizeAttrHelper().isAttrPresent(function) ||
      rocdl->getMaxFlatWorkGroupSizeAttrHelper().isAttrPresent(function) ||
      findFunctionAttribute(function, "amdgpu-flat-work-group-size"))
    return;
  LaunchConfig launch =
      getDeclaredLaunchConfig(function, /*exactSizesOnly=*/true);
  setRange(launch.block ? launch.getThreadCount() : 1, launch.getThreadCount());
}

void gpusafe::limitBlockSizesToLaunches(ModuleOp module) {
  constexpr unsigned limit = 256;
  SymbolTableCollection symbols;
  llvm::MapVector<Operation *, bool> isWithinLimit;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      if (auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
              launch, launch.getKernel())) {
        std::optional<Dimensions> size = getConstantDimensions(
            {launch.getBlockSizeX(), launch.getBlockSizeY(),
             launch.getBlockSizeZ()});
        isWithinLimit.try_emplace(kernel, true).first->second &=
            size && llvm::product_of(*size) <= limit;
      }
    return isa<gpu::GPUModuleOp>(op) ? WalkResult::skip()
                                     : WalkResult::advance();
  });
  using ROCDL::ROCDLDialect;
  ROCDLDialect::FlatWorkGroupSizeAttrHelper range(module.getContext());
  ROCDLDialect::MaxFlatWorkGroupSizeAttrHelper maximum(module.getContext());
  for (auto [kernel, isLimited] : isWithinLimit)
    if (isLimited && !getDeclaredLaunchConfig(kernel).block &&
        !range.isAttrPresent(kernel) && !maximum.isAttrPresent(kernel))
      range.setAttr(kernel,
                    StringAttr::get(module.getContext(), "1," + Twine(limit)));
}
