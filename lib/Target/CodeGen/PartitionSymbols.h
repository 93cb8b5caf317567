//===- PartitionSymbols.h - Makes the symbols of partitions disjoint ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Several partitions may define the same helper function, constant or library
// function. These passes make each such definition local and give it a unique
// name, so that the outputs can be concatenated or linked. In partition 2,
//
//   define void @helper() "gpusafe-copy" { ... }
//
// becomes
//
//   define internal void @helper.part2() "gpusafe-copy" { ... }

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONSYMBOLS_H
#define GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONSYMBOLS_H

#include "LLVMPass.h"

#include "llvm/ADT/StringSet.h"

namespace mlir::gpusafe {

/// The attribute of a copy of a public function that another partition exports.
constexpr llvm::StringLiteral partitionCopyAttrName = "gpusafe-copy";

/// Stores in `names` the symbols that a host may look up, each of which is in
/// only one partition. It must run before the device libraries are linked.
struct RecordHostVisibleNamesPass
    : RewritePass<llvm::Module, "gpusafe-record-host-visible-names"> {
  explicit RecordHostVisibleNamesPass(llvm::StringSet<> &names)
      : names(names) {}
  bool rewrite(llvm::Module &module) const;

  llvm::StringSet<> &names;
};

/// Gives internal linkage to each function that another partition may define.
struct InternalizeCopiesPass
    : RewritePass<llvm::Module, "gpusafe-internalize-copies"> {
  static bool rewrite(llvm::Module &module);
};

/// Appends ".part<partitionId>" to each local symbol that is not in
/// `hostVisibleNames`.
struct RenameLocalSymbolsPass
    : RewritePass<llvm::Module, "gpusafe-rename-local-symbols"> {
  RenameLocalSymbolsPass(const llvm::StringSet<> &hostVisibleNames,
                         size_t partitionId)
      : hostVisibleNames(hostVisibleNames), partitionId(partitionId) {}
  bool rewrite(llvm::Module &module) const;

  const llvm::StringSet<> &hostVisibleNames;
  size_t partitionId;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONSYMBOLS_H
