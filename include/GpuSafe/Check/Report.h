//===- Report.h - Findings as JSON and SARIF ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CHECK_REPORT_H
#define GPUSAFE_CHECK_REPORT_H

#include "GpuSafe/Check/Check.h"

namespace mlir::gpusafe {

/// The results of checking several files.
struct Report {
  struct File {
    std::string path;
    std::vector<CheckResult::Kernel> kernels;
  };

  std::vector<File> files;
  std::vector<Finding> findings;
  /// The files that could not be read.
  std::vector<std::string> unread;
  bool warningsAreErrors = false;
};

/// Write `report` in the formats that docs/checker.md describes.
void writeJSON(const Report &report, raw_ostream &out);
void writeSARIF(const Report &report, raw_ostream &out);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CHECK_REPORT_H
