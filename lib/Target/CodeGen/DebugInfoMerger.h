//===- DebugInfoMerger.h - Merges the DWARF of assembly files -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The assembly of each partition numbers its source files from the start, and
// takes its own data for the start of each DWARF section. Both are wrong once
// the partitions are concatenated, so the second becomes:
//
//   .file 1 "b.h"                        .file 2 "b.h"
//   .loc 1 7 3                           .loc 2 7 3
//   .section .debug_abbrev         =>    .section .debug_abbrev
//                                        .Lpart2_debug_abbrev:
//   .long .debug_abbrev                  .long .Lpart2_debug_abbrev
//   .byte 1  ; DW_AT_call_file           .byte 2  ; DW_AT_call_file
//
// Each partition keeps its compile unit, and all share the one line table that
// the assembler builds.

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_DEBUGINFOMERGER_H
#define GPUSAFE_LIB_TARGET_CODEGEN_DEBUGINFOMERGER_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringMap.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::gpusafe {

class DebugInfoMerger {
public:
  /// `labelPrefix` starts the name of a private label in the assembly language.
  explicit DebugInfoMerger(StringRef labelPrefix) : labelPrefix(labelPrefix) {}

  /// Returns whether the partitions of `module` can be merged. A DWARF
  /// attribute may have only one byte for the new number of its file.
  static bool canMergePartitions(Operation *module);

  /// Returns `assembly`, rewritten to follow the results of the earlier calls.
  /// It must have LLVM's comments, which identify the DWARF attributes.
  std::string rewritePartition(StringRef assembly);

private:
  StringRef labelPrefix;
  unsigned partitionCount = 0;
  /// Maps the operands of a `.file` that follow its number to the new number.
  llvm::StringMap<unsigned> fileNumbers;
  unsigned lastFileNumber = 0;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_DEBUGINFOMERGER_H
