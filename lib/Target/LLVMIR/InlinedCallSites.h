//===- InlinedCallSites.h - Keeps inlined call sites distinct -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM gives each inlined call site a distinct node. MLIR uniques locations, so
// two call sites with one line and column, as in a macro or an unrolled loop,
// are exported as one:
//
//   !6 = distinct !DILocation(line: 6, scope: !5)
//   !7 = distinct !DILocation(line: 6, scope: !5)    ; merged with !6
//
// That changes the line table, and with it the schedule that ptxas chooses.

#ifndef GPUSAFE_LIB_TARGET_LLVMIR_INLINEDCALLSITES_H
#define GPUSAFE_LIB_TARGET_LLVMIR_INLINEDCALLSITES_H

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace mlir::gpusafe {

/// Restores the distinct call sites of one exported function, whose
/// instructions must be visited in order.
class InlinedCallSites {
public:
  /// Sets the `inlinedAt` chain of `exported` to match that of `source`, its
  /// location before the import. If `source` is null, `exported` gets the call
  /// site most recently restored for its merged one.
  void restoreInlinedAt(llvm::Instruction &exported,
                        const llvm::DILocation *source);

private:
  /// For each node of the chain `merged`, sets its entry in `latestCallSites`
  /// to the distinct node for the corresponding one of `source`.
  void recordInlineChain(llvm::DILocation *merged,
                         const llvm::DILocation *source);
  llvm::DebugLoc remapInlinedAt(const llvm::DebugLoc &loc) const;

  /// Maps a merged call site and an imported one to the restored call site.
  llvm::DenseMap<std::pair<llvm::DILocation *, const llvm::DILocation *>,
                 llvm::DILocation *>
      distinctCallSites;
  /// Maps a merged call site to the one most recently restored for it.
  llvm::DenseMap<llvm::DILocation *, llvm::DILocation *> latestCallSites;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_LLVMIR_INLINEDCALLSITES_H
