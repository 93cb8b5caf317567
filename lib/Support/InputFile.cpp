//===- InputFile.cpp - Reads the input of a command -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
namespace gpusafe = mlir::gpusafe;

static constexpr StringLiteral byteOrderMark = "\xEF\xBB\xBF";

std::unique_ptr<MemoryBuffer> gpusafe::createInputBuffer(StringRef bytes,
                                                         StringRef name) {
  bytes.consume_front(byteOrderMark);
  return MemoryBuffer::getMemBufferCopy(bytes, name);
}

static ErrorOr<std::unique_ptr<MemoryBuffer>> readStream(StringRef path,
                                                         size_t maxBytes) {
  Expected<sys::fs::file_t> file = path == "-"
                                       ? sys::fs::getStdinHandle()
                                       : sys::fs::openNativeFileForRead(path);
  if (!file)
    return errorToErrorCode(file.takeError());
  scope_exit closeOnExit([&] {
    if (path != "-")
      std::ignore = sys::fs::closeFile(*file);
  });
  // The vector grows by `realloc`, and the buffer takes it over with no copy.
  SmallVector<char, 0> bytes;
  std::array<char, 64 << 10> chunk;
  size_t bytesRead = 0;
  do {
    if (Error error = sys::fs::readNativeFile(*file, chunk).moveInto(bytesRead))
      return errorToErrorCode(std::move(error));
    bytes.append(chunk.data(), chunk.data() + bytesRead);
  } while (bytesRead && bytes.size() - bytesRead <= maxBytes);
  return std::make_unique<SmallVectorMemoryBuffer>(
      std::move(bytes), path == "-" ? "<stdin>" : path);
}

Expected<std::unique_ptr<MemoryBuffer>> gpusafe::readInput(StringRef path,
                                                           size_t maxBytes) {
  auto buffer = path != "-" && sys::fs::is_regular_file(path)
                    ? MemoryBuffer::getFile(path)
                    : readStream(path, maxBytes);
  if (!buffer)
    return createStringError("cannot read '" + path +
                             "': " + buffer.getError().message());
  StringRef text = (*buffer)->getBuffer();
  if (!text.starts_with(byteOrderMark))
    return std::move(*buffer);
  return createInputBuffer(text, (*buffer)->getBufferIdentifier());
}

int gpusafe::reportError(StringRef toolName, Error error) {
  if (!error)
    return 0;
  WithColor::error(errs(), toolName) << toString(std::move(error)) << '\n';
  return badInputStatus;
}
