//===- Matrix.cpp - Entry points of the matrix instructions ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Dispatches the matrix ops, and flattens their types. An accumulator of the
// nvgpu dialect has the registers of one `wgmma` for each 64 rows.

#include "Matrix.h"
#include "NVIDIA.h"
#include "SubgroupMma.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

bool interpreter::decodeMatrixOp(Decoder &decoder) {
  checkAccumulatorOperands(decoder);
  StringRef dialect = decoder.op->getName().getDialectNamespace();
  if (dialect == "gpu")
    return decodeSubgroupMmaOp(decoder);
  bool isHandled = false;
  if (dialect == "nvvm")
    isHandled = decodeNVVMMatrixOp(decoder);
  else if (dialect == "nvgpu")
    isHandled = decodeNVGPUMatrixOp(decoder);
  if (isHandled)
    requireWarpSize(decoder);
  return isHandled;
}

/// Returns the scalars of a matrix of `shape` that `numLanes` lanes share.
static std::optional<SmallVector<ScalarType>>
getFragmentScalars(ArrayRef<int64_t> shape, Type element, unsigned numLanes) {
  constexpr int64_t maxExtent = 512;
  if (shape.size() != 2 || llvm::any_of(shape, [](int64_t extent) {
        return extent <= 0 || extent > maxExtent;
      }))
    return std::nullopt;
  std::optional<ElementFormat> format = getMatrixElementFormat(element);
  if (!format)
    return std::nullopt;
  return SmallVector<ScalarType>(
      llvm::divideCeil(shape[0] * shape[1], numLanes), format->getScalarType());
}

std::optional<SmallVector<ScalarType>>
interpreter::getMatrixTypeScalars(Type type) {
  if (auto matrix = dyn_cast<gpu::MMAMatrixType>(type))
    return getFragmentScalars(matrix.getShape(), matrix.getElementType(),
                              minMatrixSubgroupSize);
  if (auto accumulator = dyn_cast<nvgpu::WarpgroupAccumulatorType>(type))
    return getFragmentScalars(accumulator.getFragmented().getShape(),
                              accumulator.getFragmented().getElementType(),
                              lanesPerWarpgroup);
  if (isa<nvgpu::WarpgroupMatrixDescriptorType>(type))
    return SmallVector<ScalarType>{i64};
  return std::nullopt;
}
