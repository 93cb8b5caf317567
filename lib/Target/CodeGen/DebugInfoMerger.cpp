//===- DebugInfoMerger.cpp - Merges the DWARF of assembly files -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DebugInfoMerger.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether `op` is a function or a variable with DWARF attributes.
static bool hasDwarfEntry(Operation &op) {
  auto loc =
      op.getLoc()->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>();
  LLVM::DICompileUnitAttr unit =
      loc ? loc.getMetadata().getCompileUnit() : nullptr;
  return op.hasAttr("dbg_exprs") ||
         (unit &&
          unit.getEmissionKind() != LLVM::DIEmissionKind::DebugDirectivesOnly);
}

bool DebugInfoMerger::canMergePartitions(Operation *module) {
  constexpr unsigned maxFileCount = UINT8_MAX;
  if (llvm::none_of(module->getRegion(0).getOps(), hasDwarfEntry))
    return true;
  // The walker visits each attribute once.
  unsigned fileCount = 0;
  AttrTypeWalker walker;
  walker.addWalk([&](LLVM::DIFileAttr) { ++fileCount; });
  module->walk([&](Operation *op) {
    walker.walk(Attribute(op->getLoc()));
    for (StringRef name : {"dbg_exprs", "label", "varInfo"})
      if (Attribute attribute = op->getInherentAttr(name).value_or(nullptr))
        walker.walk(attribute);
  });
  if (fileCount <= maxFileCount)
    return true;
  GPUSAFE_DEBUG("partition") << "not partitioned: its DWARF names " << fileCount
                             << " files, which is more than " << maxFileCount;
  return false;
}

namespace {
/// A line of assembly, split into words that point into it.
struct AssemblyLine {
  explicit AssemblyLine(StringRef text) : text(text) {
    constexpr StringLiteral separators = " \t,";
    std::tie(directive, rest) = llvm::getToken(text, separators);
    std::tie(operand, rest) = llvm::getToken(rest, separators);
  }

  std::optional<unsigned> getNumericOperand() const {
    unsigned number = 0;
    return llvm::to_integer(operand, number) ? std::optional(number)
                                             : std::nullopt;
  }

  void appendWithOperand(std::string &output, StringRef newOperand) const {
    output.append(text.begin(), operand.begin());
    output += newOperand;
    output.append(operand.end(), text.end());
    output += '\n';
  }

  StringRef text, directive, operand, rest;
};
} // namespace

/// Returns whether the operand of `line`, in `section`, is a file number.
static bool hasFileNumber(const AssemblyLine &line, StringRef section) {
  if (line.directive == ".file" || line.directive == ".loc")
    return true;
  return section == ".debug_info" && (line.rest.ends_with(" DW_AT_call_file") ||
                                      line.rest.ends_with(" DW_AT_decl_file"));
}

std::string DebugInfoMerger::rewritePartition(StringRef assembly) {
  ++partitionCount;
  if (!assembly.contains("\t.file\t"))
    return assembly.str();
  auto lines = llvm::split(assembly.rtrim('\n'), '\n');

  // PTX declares its files after their uses, so this needs a separate loop.
  DenseMap<unsigned, unsigned> newNumbers;
  DenseSet<const char *> repeatedFiles;
  for (StringRef text : lines) {
    if (!text.starts_with("\t.file\t"))
      continue;
    AssemblyLine line(text);
    std::optional<unsigned> number = line.getNumericOperand();
    if (!number)
      continue;
    // DWARF 5 has a primary file, whose number is 0.
    bool isPrimary = *number == 0 && fileNumbers.empty();
    auto [entry, isNew] = fileNumbers.try_emplace(line.rest, 0);
    if (!isNew)
      repeatedFiles.insert(text.begin());
    else if (!isPrimary)
      entry->second = ++lastFileNumber;
    newNumbers[*number] = entry->second;
  }

  auto getStartLabel = [&](StringRef section) {
    return (labelPrefix + "part" + Twine(partitionCount) + "_" +
            section.drop_front())
        .str();
  };
  auto needsStartLabel = [&](StringRef section) {
    return partitionCount > 1 &&
           (section == ".debug_abbrev" || section == ".debug_info");
  };
  std::string result;
  result.reserve(assembly.size());
  StringRef section;
  bool isStartLabelPending = false;
  for (StringRef text : lines) {
    if (repeatedFiles.contains(text.begin()))
      continue;
    AssemblyLine line(text);
    // A section of PTX has its contents in braces.
    if (isStartLabelPending && line.directive != "{") {
      result += getStartLabel(section) + ":\n";
      isStartLabelPending = false;
    }
    std::optional<unsigned> fileNumber =
        hasFileNumber(line, section) ? line.getNumericOperand() : std::nullopt;
    if (line.directive == ".section") {
      section = line.operand;
      isStartLabelPending = needsStartLabel(section);
      line.appendWithOperand(result, section);
    } else if (fileNumber) {
      line.appendWithOperand(
          result, llvm::utostr(newNumbers.lookup_or(*fileNumber, *fileNumber)));
    } else if (needsStartLabel(line.operand)) {
      line.appendWithOperand(result, getStartLabel(line.operand));
    } else {
      result += text;
      result += '\n';
    }
  }
  return result;
}
