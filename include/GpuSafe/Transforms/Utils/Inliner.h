//===- Inliner.h - Inlining of regions and calls --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Replaces an op by the contents of a region: its own region, or a copy of its
// callee's body. The callers decide what to inline.
//
// A region with several blocks splits the block of the op, and each exit of the
// region becomes a branch to the continuation:
//
//   %r = scf.execute_region -> i32 {         cf.br ^entry
//     cf.cond_br %c, ^a, ^b                ^entry:
//   ^a:                                      cf.cond_br %c, ^a, ^b
//     scf.yield %x : i32            ==>    ^a:
//   ^b:                                      cf.br ^continuation(%x : i32)
//     scf.yield %y : i32                   ^b:
//   }                                        cf.br ^continuation(%y : i32)
//                                          ^continuation(%r: i32):

#ifndef GPUSAFE_TRANSFORMS_UTILS_INLINER_H
#define GPUSAFE_TRANSFORMS_UTILS_INLINER_H

#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <memory>

namespace mlir {
class DataLayout;
} // namespace mlir

namespace mlir::gpusafe {

struct RegionInliningOptions {
  /// Returns whether a terminator passes control to the op after the region.
  /// By default, all terminators without successors do, except unreachable ops
  /// and returns from the enclosing function.
  function_ref<bool(Operation *)> isExit = nullptr;
  /// Whether the operands of a region's only exit replace the results directly.
  /// This avoids block arguments, whose types may be illegal in the LLVM
  /// dialect.
  bool forwardSingleExit = false;
};

/// Moves the blocks of `region`, which has no arguments, to the position of
/// `op`, replaces the results of `op` by the operands of the exits, and erases
/// `op`. New branches are `llvm.br` if the region's entry block ends in an LLVM
/// dialect op, and `cf.br` otherwise.
void replaceOpWithRegion(RewriterBase &rewriter, Operation *op, Region &region,
                         const RegionInliningOptions &options = {});

/// Replaces `op` by the only block of `region`, whose terminator yields the
/// results.
void inlineSingleBlockRegion(Operation *op, Region &region);

/// Moves `op` into a new `scf.execute_region`, which may have several blocks
/// even where the parent of `op` may not.
void wrapInExecuteRegion(RewriterBase &rewriter, Operation *op);

/// Inlines direct calls and preserves their semantics, through the dialects'
/// `DialectInlinerInterface`s.
class CallInliner {
public:
  /// `ignoreLegality` skips the dialects' legality hooks, which reject a
  /// `noinline` callee. Clang puts that attribute on every function at -O0.
  explicit CallInliner(MLIRContext *context, bool ignoreLegality = false);
  ~CallInliner();

  /// Returns whether `call` is not a terminator, its operands have the
  /// parameter types of `callee`, and the dialect of `callee` supports
  /// inlining.
  bool isSupported(CallOpInterface call, FunctionOpInterface callee) const;

  /// Replaces `call` by a copy of the body of `callee` and erases it. Appends
  /// the calls in the copy to `newCalls`, if that is not null. On failure, the
  /// IR is unchanged.
  LogicalResult
  inlineCall(CallOpInterface call, FunctionOpInterface callee,
             SmallVectorImpl<CallOpInterface> *newCalls = nullptr);

private:
  struct Interface;
  std::unique_ptr<Interface> interface;
};

/// Replaces `call` by a copy of the body of `callee`, in IR that is only
/// analysed. This needs no dialect interface, and preserves only control flow,
/// data flow and `byval` copies. `onClone` receives the copy and the mapping
/// from `callee` to it, before the copy moves to the position of `call`.
void inlineCallForAnalysis(
    CallOpInterface call, FunctionOpInterface callee, const DataLayout &layout,
    function_ref<void(Region &, const IRMapping &)> onClone);

/// Returns the location of `call`, fused with the symbol of `callee` as
/// metadata, so that a diagnostic can name the callee without debug
/// information.
Location getCallLocation(Operation *call, FunctionOpInterface callee);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_INLINER_H
