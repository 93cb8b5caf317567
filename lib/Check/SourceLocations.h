//===- SourceLocations.h - Inlined frames of a location -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_SOURCELOCATIONS_H
#define GPUSAFE_LIB_CHECK_SOURCELOCATIONS_H

#include "GpuSafe/Check/Check.h"

namespace mlir::gpusafe {

/// One frame of the call stack that an inlined location records.
struct InlineFrame {
  SourcePlace location;
  /// The function that this frame calls. It is empty for the innermost frame,
  /// and if it is unknown.
  StringRef callee;
};

/// Appends the frames of `loc` that have a line to `frames`, innermost first.
void appendInlineFrames(Location loc, SmallVectorImpl<InlineFrame> &frames);

/// Returns the frames of `op`. If optimisation has dropped its line, returns
/// those of its condition or of a nearby op.
SmallVector<InlineFrame> getInlineFrames(Operation *op);

/// Returns the index of the innermost of `frames` that is in user code: not in
/// a header of the compiler, the GPU toolkit or a package.
size_t findUserFrameIndex(ArrayRef<InlineFrame> frames);

/// Returns the file location of `op` or of its nearest ancestor that has one.
/// It is the fallback for an op without frames.
SourcePlace getEnclosingFileLocation(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_SOURCELOCATIONS_H
