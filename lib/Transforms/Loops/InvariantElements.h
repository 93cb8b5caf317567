//===- InvariantElements.h - Elements that a register can replace ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An *invariant element* is one that a loop accesses at the same address in
// each iteration. A register can replace it if no other access of the loop
// overlaps it, and no other thread can observe it before the loop ends.

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_INVARIANTELEMENTS_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_INVARIANTELEMENTS_H

#include "LaunchConditions.h"

namespace mlir::gpusafe::loops {

struct InvariantElement {
  bool hasLoad() const;
  bool hasStore() const;

  /// Each memref.load and memref.store of the element, in program order.
  SmallVector<Operation *, 2> accesses;
  /// A block that contains all accesses, some of them directly, and whose
  /// execution can be decided before the loop. It is null if there is none.
  Block *anchorBlock = nullptr;
};

/// Returns the elements that are legal and profitable to promote in `loop`, an
/// scf.for or an scf.while, and adds what they need to `conditions`.
SmallVector<InvariantElement, 0>
findPromotableElements(const KernelContext &context, Operation *loop,
                       LaunchConditions &conditions);

/// Replaces the accesses of `element` with a value that `loop` carries. Returns
/// the loop that replaces `loop`.
Operation *promoteElement(Operation *loop, const InvariantElement &element);

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_INVARIANTELEMENTS_H
