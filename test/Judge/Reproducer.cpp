//===- Reproducer.cpp - Saves and loads generated kernels -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Reproducer.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

std::string judge::formatKernel(const GeneratedKernel &kernel) {
  std::string text = wrapInModule(kernel);
  for (const LaunchInput &input : kernel.inputs) {
    auto [x, y, z] = input.geometry.block;
    text += llvm::formatv(
        "// {0}: --grid {1} --block {2},{3},{4} --subgroup-size {5} out in",
        getTarget(kernel.seed).chip, input.geometry.grid[0], x, y, z,
        input.geometry.subgroupSize);
    for (unsigned index : llvm::seq(firstScalarIndex, operandsIndex))
      text += " " + std::to_string(std::get<int64_t>(input.arguments[index]));
    text += input.hasData() ? " operands results\n" : "\n";
  }
  return text;
}

llvm::Expected<std::string> judge::saveReproducer(const GeneratedKernel &kernel,
                                                  StringRef directory) {
  std::string text = formatKernel(kernel);
  text += llvm::formatv("// seed: {0}\n", kernel.seed);
  for (const LaunchInput &input : kernel.inputs) {
    text += "// in:";
    const auto &array = std::get<interpreter::Array>(input.arguments[1]);
    for (int32_t element : array.getElements<int32_t>())
      text += " " + std::to_string(element);
    text += '\n';
  }
  if (const LaunchInput &input = kernel.inputs.front(); input.hasData()) {
    auto getBytes = [&](unsigned index) -> ArrayRef<uint8_t> {
      return std::get<interpreter::Array>(input.arguments[index]).data;
    };
    text += "// operands: " + llvm::toHex(getBytes(operandsIndex)) + "\n";
    text +=
        llvm::formatv("// result bytes: {0}\n", getBytes(resultsIndex).size());
  }

  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return llvm::createFileError(directory, error);
  std::string path = llvm::formatv("{0}/seed{1}.mlir", directory, kernel.seed);
  if (llvm::Error error = writeOutput(path, text))
    return error;
  return path;
}

/// Parses the space-separated integers in `text`.
static std::optional<std::vector<int32_t>> parseIntegers(StringRef text) {
  std::vector<int32_t> integers;
  for (StringRef digits : llvm::split(text.trim(), ' ')) {
    int32_t integer = 0;
    if (digits.getAsInteger(10, integer))
      return std::nullopt;
    integers.push_back(integer);
  }
  return integers;
}

/// Parses the launch line `launchLine` and the elements `inputText` of its `in`
/// array.
static std::optional<LaunchInput> parseLaunch(StringRef launchLine,
                                              StringRef inputText) {
  static const llvm::Regex pattern(
      "--grid ([0-9]{1,4}) --block ([0-9]{1,4}),([0-9]{1,4}),([0-9]{1,2}) "
      "--subgroup-size ([0-9]{1,2}) out in ([0-9]+ [0-9]+ [0-9]+)");
  SmallVector<StringRef> groups;
  if (!pattern.match(launchLine, &groups))
    return std::nullopt;
  auto getSize = [&](unsigned index) {
    uint32_t size = 0;
    groups[index].getAsInteger(10, size);
    return size;
  };
  interpreter::Geometry geometry = {
      {getSize(1), 1, 1}, {getSize(2), getSize(3), getSize(4)}, getSize(5)};
  std::optional<std::vector<int32_t>> scalars = parseIntegers(groups[6]);
  std::optional<std::vector<int32_t>> elements = parseIntegers(inputText);
  if (!scalars || !elements ||
      elements->size() != size_t(geometry.grid[0]) * geometry.getBlockSize())
    return std::nullopt;
  LaunchInput input = createLaunchInput(geometry, *elements);
  for (int32_t scalar : *scalars)
    input.arguments.emplace_back(int64_t(scalar));
  return input;
}

llvm::Expected<GeneratedKernel> judge::loadReproducer(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/true);
  if (!buffer)
    return llvm::createFileError(path, buffer.getError());
  auto createError = [&](const Twine &message) {
    return llvm::createStringError("'" + path +
                                   "' is not a reproducer: " + message);
  };
  auto [moduleText, comments] = (*buffer)->getBuffer().rsplit("}\n");
  StringRef body = moduleText.split("gpu.module @kernels {\n").second;
  if (body.empty())
    return createError("expected 'gpu.module @kernels'");

  StringRef seedText, operandsText, resultSizeText;
  SmallVector<StringRef> launchLines, inputTexts;
  for (StringRef line : llvm::split(comments, '\n')) {
    if (line.consume_front("// seed:"))
      seedText = line.trim();
    else if (line.consume_front("// in:"))
      inputTexts.push_back(line);
    else if (line.consume_front("// operands:"))
      operandsText = line.trim();
    else if (line.consume_front("// result bytes:"))
      resultSizeText = line.trim();
    else if (line.contains("--grid"))
      launchLines.push_back(line);
  }
  uint64_t seed = 0;
  if (seedText.getAsInteger(10, seed))
    return createError("expected '// seed: N' after the module");
  if (launchLines.empty() || launchLines.size() != inputTexts.size())
    return createError("it has " + Twine(launchLines.size()) +
                       " launch lines and " + Twine(inputTexts.size()) +
                       " '// in:' lines");

  GeneratedKernel kernel = {seed, getKernelName(seed), body.str(), {}};
  // The file does not record injected faults, so assume that there are some.
  kernel.hasInjectedFaults = true;
  kernel.hasKnownBlockSize = body.contains("known_block_size");
  for (auto [launchLine, inputText] :
       llvm::zip_equal(launchLines, inputTexts)) {
    std::optional<LaunchInput> input = parseLaunch(launchLine, inputText);
    if (!input)
      return createError("invalid launch or '// in:' line for '" + launchLine +
                         "'");
    kernel.inputs.push_back(std::move(*input));
  }
  if (operandsText.empty())
    return kernel;
  std::string operands;
  uint32_t numResultBytes = 0;
  if (!llvm::tryGetFromHex(operandsText, operands) ||
      resultSizeText.getAsInteger(10, numResultBytes))
    return createError("invalid '// operands:' or '// result bytes:' line");
  addDataArguments(kernel, llvm::arrayRefFromStringRef(operands),
                   numResultBytes);
  return kernel;
}
