//===- ThreadIds.cpp - Creates thread IDs and block sizes -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ThreadIds.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

Value createBlockDimension(IntegerBuilder &builder,
                           std::optional<Dimensions> block, unsigned axis) {
  if (block)
    return builder.createConstant(builder.getIndexType(), (*block)[axis]);
  return gpu::BlockDimOp::create(builder, gpu::Dimension(axis));
}

Value createLinearThreadId(IntegerBuilder &builder,
                           std::optional<Dimensions> block) {
  Type i32 = builder.getI32Type();
  Value linearId;
  for (unsigned axis : {2, 1, 0}) {
    if (block && (*block)[axis] == 1 && (axis > 0 || linearId))
      continue;
    Value id = builder.createIntCast(
        gpu::ThreadIdOp::create(builder, gpu::Dimension(axis)), i32);
    if (linearId) {
      Value size = block ? builder.createConstant(i32, (*block)[axis])
                         : builder.createIntCast(
                               createBlockDimension(builder, block, axis), i32);
      id = builder.createAdd(builder.createMul(linearId, size), id);
    }
    linearId = id;
  }
  return linearId;
}

Value createThreadCount(IntegerBuilder &builder,
                        std::optional<Dimensions> block) {
  Type i32 = builder.getI32Type();
  Value count = builder.createConstant(i32, 1);
  for (unsigned axis : {0, 1, 2})
    count = builder.createMul(
        count,
        builder.createIntCast(createBlockDimension(builder, block, axis), i32));
  return count;
}

} // namespace mlir::gpusafe
