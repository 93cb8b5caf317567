//===- PTXOutput.cpp - Edits, merges and assembles PTX --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "PTXOutput.h"
#include "../CodeGen/DebugInfoMerger.h"
#include "../CodeGen/Toolkit.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/VersionTuple.h"

using namespace mlir;
using namespace mlir::gpusafe;

// WORKAROUND(nvptx-debug-mark, unreported): optimised PTX with debug
// information is marked as built for a debugger, so ptxas does not optimise it.
void nvptx::removeDebugTargetOption(std::string &ptx) {
  constexpr StringLiteral debugOption = ", debug";
  size_t lineEnd = ptx.find('\n', ptx.find("\n.target ") + 1);
  if (StringRef(ptx).take_front(lineEnd).ends_with(debugOption))
    ptx.erase(lineEnd - debugOption.size(), debugOption.size());
}

static llvm::VersionTuple getDeclaredPTXVersion(StringRef ptx) {
  llvm::VersionTuple version;
  [[maybe_unused]] bool isInvalid =
      version.tryParse(ptx.split("\n.version ").second.split('\n').first);
  assert(!isInvalid && "the back end always writes a .version directive");
  return version;
}

/// Returns `ptx` with `partitionId` in the name of each label. A label is local
/// to its function, unless a DWARF section refers to it.
static std::string renamePTXLabels(StringRef ptx, size_t partitionId) {
  std::string prefix = "$L" + llvm::utostr(partitionId) + "__";
  std::string result;
  for (StringRef line : llvm::split(ptx.rtrim('\n'), '\n')) {
    SmallVector<StringRef> fragments;
    line.split(fragments, "$L__");
    result += line.contains('"') ? line.str() : llvm::join(fragments, prefix);
    result += '\n';
  }
  return result;
}

/// Returns `ptx` with one block for each DWARF section, at the end. ptxas puts
/// each block at the start of its section.
static std::string mergeDebugSections(StringRef ptx) {
  constexpr StringLiteral directive = "\t.section\t.debug_";
  llvm::MapVector<StringRef, std::string> sections;
  std::string result;
  while (true) {
    auto [code, section] = ptx.split(directive);
    result += code;
    if (section.empty())
      break;
    auto [name, rest] = section.split("\t{");
    StringRef contents;
    std::tie(contents, ptx) = rest.split("\t}\n");
    sections[name.rtrim()] += contents.ltrim('\n');
  }
  for (auto &[name, contents] : sections)
    result += (directive + name + "\n\t{\n" + contents + "\t}\n").str();
  return result;
}

std::string nvptx::mergePTX(ArrayRef<std::string> partitions) {
  constexpr StringLiteral headerEnd = "\n.address_size 64\n";
  StringRef latest =
      *llvm::max_element(partitions, [](StringRef lhs, StringRef rhs) {
        return getDeclaredPTXVersion(lhs) < getDeclaredPTXVersion(rhs);
      });
  std::string merged = (latest.split(headerEnd).first + headerEnd).str();
  DebugInfoMerger debugInfo(/*labelPrefix=*/"$L__");
  for (auto [index, partition] : llvm::enumerate(partitions)) {
    std::string body = debugInfo.rewritePartition(
        StringRef(partition).split(headerEnd).second);
    bool hasDwarf = body.contains("\t.section\t.debug_info");
    merged += hasDwarf ? renamePTXLabels(body, index + 1) : body;
  }
  return mergeDebugSections(merged);
}

static FailureOr<std::string> findCudaTool(StringRef name, Location loc) {
  std::string relativePath = "bin/" + name.str();
  std::string path = cudaToolkit.findFile(relativePath);
  if (!path.empty())
    return path;
  if (auto program = llvm::sys::findProgramByName(name))
    return *program;
  return emitError(loc, "a binary needs ")
         << name << ", which is not on PATH: "
         << cudaToolkit.describeMissingFile(relativePath);
}

FailureOr<std::string> nvptx::assemblePTX(StringRef ptx, const Target &target,
                                          unsigned optLevel, bool isRelocatable,
                                          Location loc) {
  FailureOr<std::string> ptxas = findCudaTool("ptxas", loc);
  if (failed(ptxas))
    return failure();
  ToolInvocation tool(loc);
  SmallVector<std::string> command = {
      *ptxas, "-arch=" + target.chip, "-O" + std::to_string(optLevel),
      "-o",   tool.getOutputPath(),   tool.addInput("in.ptx", ptx)};
  if (isRelocatable)
    command.push_back("--compile-only");
  return tool.run(command);
}

FailureOr<std::string> nvptx::bundleFatbin(StringRef ptx, StringRef cubin,
                                           const Target &target, Location loc) {
  FailureOr<std::string> fatbinary = findCudaTool("fatbinary", loc);
  if (failed(fatbinary))
    return failure();
  ToolInvocation tool(loc);
  std::string imageOptions = ",sm=" + target.chip.substr(3) + ",file=";
  return tool.run(
      {*fatbinary, "-64", "--create=" + tool.getOutputPath(),
       "--image3=kind=elf" + imageOptions + tool.addInput("in.cubin", cubin),
       "--image3=kind=ptx" + imageOptions + tool.addInput("in.ptx", ptx)});
}
