//===- Toolkit.h - Finds and runs the vendors' files and tools ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_TOOLKIT_H
#define GPUSAFE_LIB_TARGET_CODEGEN_TOOLKIT_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/SmallString.h"

#include <string>
#include <system_error>

namespace mlir::gpusafe {

/// Describes where a vendor's device libraries and tools may be installed.
struct Toolkit {
  /// Returns the full path of the file `relativePath`, or "" if it is missing.
  std::string findFile(StringRef relativePath) const;
  /// Returns a message with the directories that `findFile` searched, and with
  /// `installationHint`.
  std::string describeMissingFile(StringRef relativePath) const;

  StringLiteral vendorName;
  /// The root is read from the variables with this prefix and the suffixes
  /// _HOME, _PATH and _ROOT.
  StringLiteral variablePrefix;
  /// A tool in the root's `bin` directory to look for on PATH, or "".
  StringLiteral programName;
  /// The root in Python's `site-packages`, or "".
  StringLiteral wheelDirectory;
  /// The root in GpuSafe's installation prefix.
  StringLiteral bundledDirectory;
  StringLiteral systemDirectory;
  StringLiteral installationHint;
};

extern const Toolkit cudaToolkit;
extern const Toolkit rocmToolkit;

/// One run of an external tool, with a temporary directory for its files.
class ToolInvocation {
public:
  /// Errors are reported at `loc`.
  explicit ToolInvocation(Location loc);
  ToolInvocation(const ToolInvocation &) = delete;
  ~ToolInvocation();

  /// Writes `bytes` to the file `name`, and returns its path. `run` reports a
  /// failure to write.
  std::string addInput(StringRef name, StringRef bytes);
  /// Returns the path to which the tool must write its result.
  std::string getOutputPath() const { return getPath("out"); }
  /// Runs `command`, and returns the contents of its output file. With
  /// `capturesOutput`, that file is the tool's standard output.
  FailureOr<std::string> run(ArrayRef<std::string> command,
                             bool capturesOutput = false);

private:
  std::string getPath(StringRef name) const;

  Location loc;
  SmallString<128> temporaryDirectory;
  /// The first error in creating the directory or an input.
  std::error_code error;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_TOOLKIT_H
