//===- MemRefLaunchExprs.cpp - Launch expressions of memrefs --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Describes a memref parameter to the host: its address, its sizes, its strides
// and the bytes that it spans. For `%x: memref<?x8xf32>` as parameter 0, the
// size of dimension 0 is ["size", 0, 0], and its stride is the constant 8.

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Transforms/KernelPass.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "KernelParameters.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe {

/// Returns the type of `memref` if it is a strided parameter of `kernel`.
static MemRefType getStridedParameterType(FunctionOpInterface kernel,
                                          Value memref) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  return type && type.isStrided() && getParameterIndex(kernel, memref)
             ? type
             : nullptr;
}

/// Returns the op that defines `memref` if it merges dimensions of a parameter
/// with the identity layout.
static memref::CollapseShapeOp getParameterCollapse(Value memref) {
  auto view = memref.getDefiningOp<memref::CollapseShapeOp>();
  return view && isa<BlockArgument>(view.getSrc()) &&
                 view.getSrcType().getLayout().isIdentity()
             ? view
             : nullptr;
}

std::optional<LaunchExpr> KernelContext::getAddress(Value memref) const {
  if (memref::CollapseShapeOp view = getParameterCollapse(memref))
    memref = view.getSrc();
  MemRefType type = getStridedParameterType(kernel, memref);
  if (!type || !getElementStrideBytes(type.getElementType(), indexWidth))
    return std::nullopt;
  return LaunchExpr::getAddress(*getParameterIndex(kernel, memref));
}

std::optional<LaunchExpr> KernelContext::getSize(Value memref,
                                                 unsigned dimension) const {
  if (memref::CollapseShapeOp view = getParameterCollapse(memref)) {
    if (dimension >= view.getResultType().getRank() || !getAddress(memref))
      return std::nullopt;
    LaunchExpr size = 1;
    for (int64_t merged : view.getReassociationIndices()[dimension])
      size = size * *getSize(view.getSrc(), merged);
    return size;
  }
  MemRefType type = getStridedParameterType(kernel, memref);
  if (!type || dimension >= type.getRank())
    return std::nullopt;
  if (!type.isDynamicDim(dimension))
    return type.getDimSize(dimension);
  return LaunchExpr::getSize(*getParameterIndex(kernel, memref), dimension);
}

std::optional<LaunchExpr> KernelContext::getStride(Value memref,
                                                   unsigned dimension) const {
  if (memref::CollapseShapeOp view = getParameterCollapse(memref);
      view && dimension < view.getResultType().getRank())
    return getStride(view.getSrc(),
                     view.getReassociationIndices()[dimension].back());
  MemRefType type = getStridedParameterType(kernel, memref);
  if (!type || dimension >= type.getRank())
    return std::nullopt;
  int64_t stride = type.getStridesAndOffset().first[dimension];
  if (ShapedType::isStatic(stride))
    return stride;
  return LaunchExpr::getStride(*getParameterIndex(kernel, memref), dimension);
}

/// The span of a memref that has a negative stride.
static constexpr uint64_t unboundedByteSpan = uint64_t(1) << 62;

std::optional<LaunchExpr> KernelContext::getByteSpan(Value memref) const {
  if (!getAddress(memref))
    return std::nullopt;
  auto type = cast<MemRefType>(memref.getType());
  unsigned elementBytes =
      *getElementStrideBytes(type.getElementType(), indexWidth);
  if (type.getLayout().isIdentity())
    return type.getRank() == 0
               ? LaunchExpr(elementBytes)
               : *getSize(memref, 0) * *getStride(memref, 0) * elementBytes;
  LaunchExpr elementCount = 1, strideBits = 0;
  for (unsigned dimension : llvm::seq<unsigned>(type.getRank())) {
    LaunchExpr stride = *getStride(memref, dimension);
    LaunchExpr size = LaunchExpr::get(LaunchExpr::Kind::Max,
                                      {*getSize(memref, dimension), 1});
    elementCount = elementCount + (size - 1) * stride;
    strideBits = strideBits | stride;
  }
  return (elementCount * elementBytes) | (strideBits & unboundedByteSpan);
}

std::optional<LaunchExpr> KernelContext::getDisjointCondition(Value lhs,
                                                              Value rhs) const {
  lhs = getUnderlyingMemRef(lhs);
  rhs = getUnderlyingMemRef(rhs);
  if (lhs == rhs)
    return std::nullopt;
  if (areDistinctObjects(lhs, rhs))
    return 1;
  if (!getByteSpan(lhs) || !getByteSpan(rhs))
    return std::nullopt;
  // One order for both operands lets `requireCondition` find a duplicate.
  if (getParameterIndex(kernel, lhs) > getParameterIndex(kernel, rhs))
    std::swap(lhs, rhs);
  auto startsOutside = [&](Value memref, Value other) {
    // An `index` that is narrower than an address holds only its low bits.
    LaunchExpr distance =
        (*getAddress(other) - *getAddress(memref)).zeroExtendFrom(indexWidth);
    if (!cast<MemRefType>(memref.getType()).getLayout().isIdentity())
      distance = LaunchExpr::get(LaunchExpr::Kind::Min,
                                 {distance, unboundedByteSpan - 1});
    return getByteSpan(memref)->isAtMost(distance);
  };
  return startsOutside(lhs, rhs) & startsOutside(rhs, lhs);
}

} // namespace mlir::gpusafe
