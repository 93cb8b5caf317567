//===- OptimizedKernels.cpp - What the kernel passes record ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Launch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isUsableVariant(const LaunchVariant &variant) {
  return variant.isProfitable && !llvm::is_contained(variant.conditions, 0);
}

SmallVector<Operation *> gpusafe::collectKernelFunctions(Operation *root) {
  SmallVector<Operation *> kernels;
  root->walk<WalkOrder::PreOrder>([&](FunctionOpInterface function) {
    if (!function.isExternal() && isKernel(function) &&
        function->getName().getDialectNamespace() != "spirv")
      kernels.push_back(function);
    return WalkResult::skip();
  });
  return kernels;
}

bool gpusafe::containsWave64Function(Operation *root) {
  auto visit = [](FunctionOpInterface function) {
    return requestsWave64(function) ? WalkResult::interrupt()
                                    : WalkResult::skip();
  };
  return root->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

bool gpusafe::hasKernelLaunch(Operation *root) {
  return root->walk([](gpu::LaunchFuncOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

std::optional<unsigned> gpusafe::getElementStrideBytes(Type elementType,
                                                       unsigned indexWidth) {
  uint64_t count = 1;
  if (auto vector = dyn_cast<VectorType>(elementType)) {
    if (vector.getRank() != 1 || vector.isScalable())
      return std::nullopt;
    count = vector.getNumElements();
    elementType = vector.getElementType();
  } else if (auto complex = dyn_cast<ComplexType>(elementType)) {
    count = 2;
    elementType = complex.getElementType();
  }
  if (!elementType.isIntOrIndexOrFloat())
    return std::nullopt;
  uint64_t width =
      elementType.isIndex() ? indexWidth : elementType.getIntOrFloatBitWidth();
  // The padding of other widths depends on the target's data layout.
  if (width > 128 || count > 1024 ||
      (count > 1 && (width < 8 || !llvm::isPowerOf2_64(width))))
    return std::nullopt;
  return llvm::PowerOf2Ceil(llvm::divideCeil(count * width, 8));
}

unsigned gpusafe::resolveIndexWidth(Operation *op, unsigned indexBitwidth) {
  if (indexBitwidth)
    return indexBitwidth;
  return DataLayout::closest(op).getTypeSizeInBits(
      IndexType::get(op->getContext()));
}
