//===- Files.h - Input and output files -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_SUPPORT_FILES_H
#define GPUSAFE_SUPPORT_FILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::gpusafe {

/// The exit statuses for a kernel that has errors, and for invalid input or
/// usage.
constexpr int kernelErrorStatus = 1;
constexpr int badInputStatus = 2;

/// The maximum size of an IR file.
constexpr size_t maxSourceBytes = size_t(1) << 30;

/// Reads `path`, or standard input for "-", without a UTF-8 byte order mark. A
/// pipe or a device may be unbounded, so reading it stops once the buffer is
/// larger than `maxBytes`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readInput(llvm::StringRef path, size_t maxBytes = maxSourceBytes);

/// Copies `bytes`, without a UTF-8 byte order mark, to a buffer called `name`.
std::unique_ptr<llvm::MemoryBuffer> createInputBuffer(llvm::StringRef bytes,
                                                      llvm::StringRef name);

/// Writes to `path`, or to standard output for "-". A regular file is replaced
/// atomically where possible. A symbolic link is followed and never replaced.
llvm::Error writeOutput(llvm::StringRef path, llvm::StringRef bytes);

/// Fails if `path` is a directory, or if its parent directory does not exist.
/// It lets a long command fail before it starts.
llvm::Error checkOutputPath(llvm::StringRef path);

/// Prints `error` and returns `badInputStatus`, or returns 0 on success.
int reportError(llvm::StringRef toolName, llvm::Error error);

} // namespace mlir::gpusafe

#endif // GPUSAFE_SUPPORT_FILES_H
