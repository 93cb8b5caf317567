//===- GCNOutput.cpp - Merges GCN assembly and links code objects ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each partition is a complete assembly file, which ends with
//
//     .set amdgpu.max_num_vgpr, 12
//     .amdgpu_metadata
//   ---
//   amdhsa.kernels:
//     - .name: kernel
//   amdhsa.target: amdgcn-amd-amdhsa--gfx942
//
// The assembler accepts each of these once, so the merge combines them.

#include "GCNOutput.h"
#include "../CodeGen/DebugInfoMerger.h"
#include "../CodeGen/Toolkit.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool isSymbolCharacter(char character) {
  return llvm::isAlnum(character) || StringRef("_.$").contains(character);
}

/// Returns `text` with `newPrefix` in place of the `.L` of each symbol that
/// stands for no global value of `module`. Those have unique names already.
static std::string replaceLabelPrefixes(StringRef text, StringRef newPrefix,
                                        const llvm::Module &module) {
  std::string result;
  while (!text.empty()) {
    StringRef token = text.take_while(isSymbolCharacter);
    if (token.empty())
      token = text.take_front();
    text = text.drop_front(token.size());
    StringRef name = token;
    bool isPrivate = name.consume_front(".L");
    // `.Lkernel$local` is the local alias of a function that is not private.
    name.consume_back("$local");
    if (isPrivate && !module.getNamedValue(name))
      result += (newPrefix + token.drop_front(2)).str();
    else
      result += token;
  }
  return result;
}

std::string gpusafe::amdgpu::renamePrivateLabels(StringRef assembly,
                                                 const llvm::Module &module,
                                                 size_t partitionId) {
  // The column at which LLVM starts the comment of a label.
  constexpr size_t commentColumn = 40;
  std::string prefix = ".L" + llvm::utostr(partitionId) + "_";
  std::string result;
  bool isInlineAssembly = false;
  for (StringRef line : llvm::split(assembly.rtrim('\n'), '\n')) {
    if (line.starts_with("\t;;#ASM"))
      isInlineAssembly = line.ends_with("START");
    // The labels of inline assembly and the contents of strings are the user's.
    if (isInlineAssembly || !line.contains(".L") || line.contains('"')) {
      result += line;
    } else if (auto [label, comment] = line.split(" ;");
               label.starts_with(".L") && !comment.empty()) {
      std::string renamed = replaceLabelPrefixes(label.rtrim(), prefix, module);
      renamed.resize(std::max(renamed.size(), commentColumn - 1), ' ');
      result += (renamed + " ;" + comment).str();
    } else {
      result += replaceLabelPrefixes(line, prefix, module);
    }
    result += '\n';
  }
  return result;
}

/// Returns `line` with `index` in the names of the LDS offset tables, which the
/// back end creates after the local symbols have been renamed.
static std::string renameOffsetTables(StringRef line, size_t index) {
  constexpr StringLiteral tableName = "lds.offset.table";
  SmallVector<StringRef> fragments;
  line.split(fragments, tableName);
  return llvm::join(fragments, (tableName + "." + Twine(index)).str());
}

static bool isHeaderDirective(StringRef line) {
  return line.starts_with("\t.amdgcn_target") ||
         line.starts_with("\t.amdhsa_code_object_");
}

std::string gpusafe::amdgpu::mergeGCN(ArrayRef<std::string> partitions) {
  constexpr StringLiteral metadataStart = "\t.amdgpu_metadata\n---\n";
  constexpr StringLiteral metadataEnd = "\t.end_amdgpu_metadata\n";
  constexpr StringLiteral kernelsKey = "amdhsa.kernels:";
  constexpr StringLiteral targetKey = "\namdhsa.target:";
  constexpr StringLiteral maximumPrefix = "\t.set amdgpu.max_num_";
  std::string merged;
  std::string kernels;
  // This has the label of the line table, for each compile unit.
  std::string trailer;
  DebugInfoMerger debugInfo(/*labelPrefix=*/".L");
  llvm::MapVector<std::string, unsigned, llvm::StringMap<unsigned>>
      registerMaxima;
  for (auto [index, partition] : llvm::enumerate(partitions)) {
    auto [assembly, metadata] = StringRef(partition).rsplit(metadataStart);
    StringRef kernelList = metadata.split(targetKey).first;
    if (kernelList.consume_front(kernelsKey) && kernelList.starts_with('\n'))
      kernels += kernelList;
    if (index > 0)
      trailer += metadata.split(metadataEnd).second;
    std::string rewritten = debugInfo.rewritePartition(assembly);
    for (StringRef line : llvm::split(StringRef(rewritten).rtrim('\n'), '\n')) {
      if (line.consume_front(maximumPrefix)) {
        auto [name, digits] = line.split(", ");
        unsigned count = 0;
        llvm::to_integer(digits, count);
        unsigned &maximum = registerMaxima[name.str()];
        maximum = std::max(maximum, count);
        continue;
      }
      if (index > 0 && isHeaderDirective(line))
        continue;
      if (line.contains("llvm.amdgcn.") && !line.contains('"'))
        merged += renameOffsetTables(line, index);
      else
        merged += line;
      merged += '\n';
    }
  }
  for (const auto &[name, count] : registerMaxima)
    merged += (maximumPrefix + name + ", " + Twine(count) + "\n").str();
  if (kernels.empty())
    kernels = " []";
  StringRef firstTrailer = StringRef(partitions[0]).rsplit(targetKey).second;
  return (merged + metadataStart + kernelsKey + kernels + targetKey +
          firstTrailer + trailer)
      .str();
}

/// Returns the path of ld.lld, or "". That of our own LLVM comes first.
static std::string findLinker() {
  if (auto path =
          llvm::sys::findProgramByName("ld.lld", {GPUSAFE_LLVM_TOOLS_DIR}))
    return *path;
  for (StringRef name : {"ld.lld-22", "ld.lld"})
    if (auto path = llvm::sys::findProgramByName(name))
      return *path;
  return rocmToolkit.findFile("llvm/bin/ld.lld");
}

FailureOr<std::string>
gpusafe::amdgpu::linkCodeObject(ArrayRef<std::string> objects, Location loc) {
  std::string linker = findLinker();
  if (linker.empty())
    return emitError(loc,
                     "an hsaco needs ld.lld, which is not on PATH; install "
                     "lld, or set ROCM_PATH to a ROCm installation");
  ToolInvocation tool(loc);
  // WORKAROUND(support-percent-in-path, unreported): lld cannot write a file in
  // a directory with a % in its path.
  SmallVector<std::string> command = {linker, "-shared", "-o", "-"};
  for (auto [index, object] : llvm::enumerate(objects))
    command.push_back(tool.addInput(std::to_string(index) + ".o", object));
  return tool.run(command, /*capturesOutput=*/true);
}
