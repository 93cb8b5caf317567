//===- WorkgroupBuffers.h - The accesses to workgroup memory --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_REPAIR_WORKGROUPBUFFERS_H
#define GPUSAFE_LIB_REPAIR_WORKGROUPBUFFERS_H

#include "PredicationPlan.h"

namespace mlir::gpusafe::repairing {

struct BufferAccess {
  Operation *op;
  bool reads, writes;
  /// The result of a plain load or the operand of a plain store, or else null.
  Value value = nullptr;
  /// Identifies the view that `subscripts` index, or is null if the address is
  /// unknown. Only accesses through the same view can be compared.
  const void *viewId = nullptr;
  /// One for each dimension of a memref, or one in bytes for a pointer.
  SmallVector<Subscript, 1> subscripts = {};
};

/// One allocation in workgroup memory. All dynamic memory is a single buffer.
struct WorkgroupBuffer {
  /// In execution order after predication, so comparing the addresses of two
  /// elements compares their order.
  SmallVector<BufferAccess, 0> accesses;
  /// An op through which the address escapes, or null.
  Operation *escapingUser = nullptr;
  /// Set for an LLVM global of nonzero size.
  std::optional<int64_t> sizeInBytes;
  /// Whether it is an LLVM global whose size the launch determines.
  bool isDynamic = false;
};

/// Returns the buffers that the function of `planner` uses.
SmallVector<WorkgroupBuffer, 0>
collectWorkgroupBuffers(const PredicationPlanner &planner);

} // namespace mlir::gpusafe::repairing

#endif // GPUSAFE_LIB_REPAIR_WORKGROUPBUFFERS_H
